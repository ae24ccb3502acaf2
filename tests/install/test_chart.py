"""The Helm chart: what Helm renders, with the program run as the pod would run it."""

import json
import os
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from harness import PROJECT
from harness.cache import CACHE
from harness.service import Service
from harness.tables import Delta
from install.support import run

pytestmark = pytest.mark.slow

CHART = PROJECT / "packaging/helm/dredge"
REQUIRED = {"image": {"repository": "registry.example/dredge"}, "tokenSecret": "tokens"}


def helm(*args, values, status=0):
    env = os.environ | {"KUBECONFIG": os.devnull}
    command = [CACHE / "helm/bin/helm", *args, CHART, "--namespace=lake", "--values=-"]
    return run(*command, input=json.dumps(REQUIRED | values, default=str), env=env, status=status)


def render(**values):
    return {item["kind"]: item for item in yaml.safe_load_all(helm("template", "prod", values=values))}


def pod_of(manifests):
    return manifests["StatefulSet"]["spec"]["template"]


def status_of(url, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers), timeout=120) as reply:
            return reply.status
    except HTTPError as refusal:
        return refusal.code


def test_it_passes_the_lint_and_runs_one_pod_of_this_version(dredge):
    helm("lint", "--strict", values={})
    manifests = render()
    assert manifests["StatefulSet"]["spec"]["replicas"] == 1
    assert manifests["Service"]["spec"]["publishNotReadyAddresses"] is True
    version = dredge.json("--version")["version"]
    assert pod_of(manifests)["spec"]["containers"][0]["image"] == f"registry.example/dredge:{version}"


def test_the_pods_service_works_and_answers_its_probes_and_tokens(dredge, tmp_path):
    table = Delta(tmp_path / "lake").fill()
    config = {
        "tables": [{"path": table.folder, "owner": "${OWNER}"}],
        "budgets": {"memory": 536870912},
        "allowed-hosts": ["dredge.example"],
    }
    manifests = render(config=config, tokens={"on-call": "read"}, env=[{"name": "OWNER", "value": "shop"}])
    [container] = pod_of(manifests)["spec"]["containers"]
    secret = {"admin": "a" * 16, "on-call": "b" * 16}
    env = {
        item["name"]: item.get("value") or secret[item["valueFrom"]["secretKeyRef"]["key"]]
        for item in container["env"]
    }
    file, text = tmp_path / "dredge.yaml", manifests["ConfigMap"]["data"]["dredge.yaml"]
    file.write_text(text)
    dredge("config", "check", file, env=env)

    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    [claim] = manifests["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert os.path.dirname(yaml.safe_load(text)["state"]) == mounts[claim["metadata"]["name"]]
    assert yaml.safe_load(text)["listen"] == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    assert env["DREDGE_CONFIG"] == f"{mounts['config']}/dredge.yaml"
    with Service(dredge, file, "--state", tmp_path / "state.db", env=env) as service:
        service.wait_for("ready")
        service.wait_for("job_ended", action="compact", outcome="done")
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert status_of(service.url + container[probe]["httpGet"]["path"], Host="10.1.2.3:8417") == 200
        metrics, token = f"{service.url}/metrics", f"Bearer {secret['on-call']}"
        assert status_of(metrics) == 401
        for host in ("prod-dredge:8417", "prod-dredge.lake.svc.cluster.local", "dredge.example"):
            assert status_of(metrics, Host=host, Authorization=token) == 200
        assert status_of(metrics, Host="other.example", Authorization=token) == 403


def test_a_new_configuration_replaces_the_pod():
    assert pod_of(render()) == pod_of(render()) != pod_of(render(config={"poll-interval": "1m"}))


def test_other_volumes_replace_its_own():
    claim = {"persistentVolumeClaim": {"claimName": "scratch"}}
    manifests = render(state={"existingClaim": "kept"}, spill=claim)
    assert "volumeClaimTemplates" not in manifests["StatefulSet"]["spec"]
    assert pod_of(manifests)["spec"]["volumes"][1:] == [
        {"name": "spill", **claim},
        {"name": "state", "persistentVolumeClaim": {"claimName": "kept"}},
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"tokenSecret": ""}, "set tokenSecret"),
        ({"image": {}}, "set image.repository"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"tokens": {"admin": "root"}}, "/tokens/admin"),
        ({"config": {"state": "/tmp/state.db"}}, "config.state is set by the chart"),
        ({"serviceMonitor": {"enabled": True}}, "serviceMonitor.token"),
    ],
)
def test_bad_values_are_refused_by_name(values, cause):
    assert cause in helm("template", values=values, status=1)
