# The configuration of dredge.service; docs/configuration.md in the manual has every key.
# After a change: systemctl reload dredge. ${NAME} reads /etc/dredge/environment, where secrets belong.

# catalogs:
#   prod: {uri: "https://catalog.example/api", warehouse: lake, credential: "${CATALOG_SECRET}"}

# Only tables that are named here are touched, and each deletion waits for approval.
# A folder on this host must also be granted to the service: see docs/deployment.md.
tables:
#  - {catalog: prod, match: "shop.*", tier: p1}
#  - {path: "/srv/lake/*"}

budgets: {memory: 1GiB}

listen: 127.0.0.1:8417
# Without a token, every user of this host could approve deletions.
tokens:
  - {name: admin, secret: "${DREDGE_TOKEN}", role: admin}
