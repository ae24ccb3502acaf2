"""Reading, looking, listing and deleting."""

import re
import threading
from urllib.parse import quote

import pytest

from harness.proxy import RESET, Reply
from store.calls import MIB, counting, flat, md5, refusal

FOUND = {"etag": '"1"', "last-modified": "Sat, 03 Jan 2026 04:05:06 GMT"}


def page(*keys, more="<IsTruncated>false</IsTruncated>"):
    time = "<LastModified>2026-01-03T04:05:06.000Z</LastModified>"
    files = "".join(f"<Contents><Key>{key}</Key><Size>1</Size>{time}</Contents>" for key in keys)
    return Reply(200, f"<ListBucketResult>{more}{files}</ListBucketResult>".encode())


def then(token):
    return f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"


def test_a_batch_is_in_flight_at_once_with_one_get_for_each_file(store):
    together = threading.Barrier(20, timeout=30)

    def handle(request):
        together.wait()
        return request.forward()

    store.proxy.handler = handle
    path = store.plant("a", b"0123456789")
    result = store("read", *flat((path, n, 100) for n in range(10)[::-1]), *[path, 0, 4] * 10)
    assert result.md5 == [md5(b"0123456789"[n:]) for n in range(10)[::-1]] + [md5(b"0123")] * 10
    assert store.methods() == ["GET"] * 20


def test_a_body_of_unstated_length_is_not_taken_for_the_whole_file(store):
    store.proxy.handler = lambda _: Reply(200, b"01234", FOUND, is_framed=False)
    assert store("read", store.plant("a", b"0123456789"), 0, 10).cause == "storage"


def test_a_batch_may_have_more_reads_than_are_in_flight(store):
    store.env = store.s3.env
    body = counting(600)
    path = store.plant("a", body)
    result = store("read", *flat((path, n, 1) for n in range(600)))
    assert result.md5 == [md5(bytes([byte])) for byte in body]


def test_a_large_range_comes_in_pieces_and_never_as_a_mix_of_two_versions(store):
    old, new = counting(32 * MIB), bytes(32 * MIB)
    path, first_is_read = store.plant("a", old), threading.Event()

    def handle(request):
        if request.headers["range"].startswith(f"bytes={16 * MIB}-"):
            assert first_is_read.wait(30)
            store.plant("a", new)
        reply = request.forward()
        first_is_read.set()
        return reply

    store.proxy.handler = handle
    assert store("read", path, 0, 32 * MIB).md5 == [md5(new)]
    assert len(store.proxy.requests) == 3


def test_a_server_may_ignore_ranges(store):
    store.proxy.handler = lambda _: Reply(200, b"0123456789", FOUND)
    ranges = [(0, 20), (3, 20), (2, 4), (10, 1), (0, 0)]
    result = store("read", *flat((store.at("a"), *range_) for range_ in ranges))
    assert result.md5 == [md5(b"0123456789"[start : start + size]) for start, size in ranges]
    assert result.size_bytes == 10


@pytest.mark.parametrize(
    "reply",
    [
        Reply(206, b"0123", FOUND | {"content-range": "bytes 0-3/10"}),
        Reply(206, b"23", FOUND | {"content-range": "bytes 2-3/10"}),
        Reply(416, b"", {"content-range": "bytes */10"}),
        Reply(200, b"<p>Hi"),
    ],
)
def test_other_bytes_than_were_asked_for_are_an_error(store, reply):
    store.proxy.handler = lambda _: reply
    assert "did not send the bytes asked for" in store("read", store.at("a"), 2, 5).message


def test_throttling_resets_and_cut_replies_are_outlasted_up_to_the_limit(store):
    def cut(request):
        reply = request.forward()
        reply.cut_at = 2
        return reply

    path = store.plant("a")
    for retries, cause in [(4, None), (3, "storage")]:
        store.properties["s3.retry.num-retries"] = retries
        store.disturb(lambda _: True, RESET, cut, Reply(429), refusal(503, "SlowDown"))
        result = store("read", path, 0, 10)
        assert result.cause == cause
        assert "after 4 attempts" in result.message if cause else result.md5 == [md5(b"theirs")]


def test_keys_are_sent_exactly(store):
    """S15: files with odd names were taken for orphans. MinIO refuses some of these, which S3 takes."""
    keys = ["a//b", "a/../b", "/a", "a/./b", "a b+%2F#?é", "a\nb"]
    store.proxy.handler = lambda _: Reply(200, b"x", FOUND)
    store.run(*[("read", store.at(key), 0, 1) for key in keys])
    assert [r.target for r in store.proxy.requests] == [f"/{store.bucket}/{quote(key)}" for key in keys]


def test_markers_make_folders_and_are_never_files(store):
    for key in ["t/", "t/empty/", "t/p=1_$folder$", "t/p=1/a"]:
        store.plant(key, b"")
    top, tree, empty, look, bucket = store.run(
        ("list", store.at("t")),
        ("list", store.at("t"), "tree"),
        ("list", store.at("t/empty")),
        ("stat", store.at("t/empty")),
        ("stat", f"s3n://{store.bucket}"),
    )
    assert (sorted(top.names), tree.names) == (["empty/", "p=1/"], ["p=1/a"])
    assert (empty.cause, empty.names, look.is_folder, bucket.is_folder) == (None, [], 1, 1)


@pytest.mark.slow
def test_a_listing_and_a_deletion_go_past_a_thousand_keys(store):
    names = [f"{n:04}+ &" for n in range(1003)]
    store.env, proxied = store.s3.env, store.env
    store.run(*[("create", store.at(f"t/{name}"), 0) for name in names])
    store.env = proxied
    listed, removed = store.run(("list", store.at("t")), ("remove", *[store.at(f"t/{n}") for n in names[1:]]))
    assert listed.names == names and not any(removed.failures)
    assert store.methods() == ["GET", "GET", "POST", "POST"] and store.keys() == [f"t/{names[0]}"]


def test_an_empty_page_is_not_the_end_and_unencoded_keys_stay_as_they_are(store):
    store.disturb(lambda _: True, page(more=then("1")), page("t/a+%20", "t//hidden"))
    assert store("list", store.at("t"), "tree").names == ["a+%20"]


@pytest.mark.parametrize(
    "second",
    [
        refusal(404, "NoSuchKey"),
        page("t/b", more="<IsTruncated>true</IsTruncated>"),
        page("t/b", more=""),
        page("t/b", more=then("1")),
        page("t2/b"),
        Reply(200, page("t/b").body[:-5]),
        Reply(200, page("t/b").body.replace(b"<Size>1", b"<Size>")),
    ],
)
def test_a_listing_that_breaks_off_is_neither_complete_nor_not_found(store, second):
    store.disturb(lambda _: True, page("t/a", more=then("1")), second, second)
    assert store("list", store.at("t")).cause == "storage"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(404),
        Reply(404, b"<html>nginx</html>"),
        refusal(404, "NoSuchBucket"),
        refusal(403, "AccessDenied"),
    ],
)
def test_only_s3_s_own_word_makes_a_file_missing(store, reply):
    store.proxy.handler = lambda _: reply
    path = store.at("a")
    *looks, removal = store.run(("read", path, 0, 1), ("stat", path), ("list", path), ("remove", path))
    assert {look.cause for look in looks} == {"permission" if reply.status == 403 else "storage"}
    assert removal.failures[0]


def test_a_stray_404_does_not_hide_a_file(store):
    store.disturb(lambda _: True, Reply(404))
    assert store("stat", store.plant("a")).size_bytes == 6


def test_each_key_of_a_deletion_has_its_own_result(store):
    paths = [store.plant(key) for key in ["yes/a", "no/b", "yes/c"]]
    store.env = store.s3.allowed("DeleteObject", on=f"{store.bucket}/yes/*").env
    failures = store("remove", *paths, store.at(""), store.at("yes/gone")).failures
    assert [bool(failure) for failure in failures] == [False, True, False, True, False]
    assert f"denied s3:DeleteObject on arn:aws:s3:::{store.bucket}/no/b" in failures[1]
    assert store.keys() == ["no/b"]


def test_a_key_that_the_reply_leaves_out_does_not_count_as_deleted(store):
    reply = Reply(200, b"<DeleteResult><Deleted><Key>a</Key></Deleted></DeleteResult>")
    store.disturb(lambda _: True, reply, refusal(403, "AccessDenied"))
    assert [bool(f) for f in store("remove", store.at("a"), store.at("b")).failures] == [False, True]


def test_keys_go_singly_where_xml_or_the_server_would_not_do(store):
    odd = ["a\x01", "a\r", "a ", "x/../a", "x//a"]
    store.proxy.handler = lambda r: refusal(501, "NotImplemented") if r.method == "POST" else Reply(204)
    assert not any(store("remove", *map(store.at, [*odd, "b", "c"])).failures)
    bulk, *singles = store.proxy.requests
    assert re.findall(rb"<Key>(.*?)</Key>", bulk.body) == [b"b", b"c"]
    assert sorted(r.path.split("/", 2)[2] for r in singles) == sorted([*odd, "b", "c"])


def test_the_time_is_the_server_s(store):
    store.proxy.handler = lambda _: Reply(200, page().body, {"date": "Sat, 03 Jan 2026 04:05:06 GMT"})
    for result in store.run(("now", store.at("t")), ("now", store.at("u"))):
        assert 0 <= result.now_ms - 1767413106000 < 600_000
    assert len(store.proxy.requests) == 1
