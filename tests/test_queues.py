import multiprocessing
from queue import Empty

import pytest

from edusift.queues import Broker, build_app
from edusift.settings import Settings

MESSAGES = 1500


def channel(home):
    return build_app(Settings(home=home)).connection_for_write().default_channel


def send(home, sender):
    own = channel(home)
    for number in range(MESSAGES):
        own._put("score", {"name": [sender, number], "padding": "x" * 20_000})


def receive(home, senders_done):
    own, names = channel(home), []
    while True:
        is_last_look = senders_done.is_set()
        try:
            names.append(tuple(own._get("score")["name"]))
        except Empty:
            if is_last_look:
                return names


def test_the_file_transport_delivers_each_message_whole_and_once(tmp_path):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(4) as pool:
        senders_done = manager.Event()
        receivers = [pool.apply_async(receive, (tmp_path, senders_done)) for _ in range(2)]
        pool.starmap(send, [(tmp_path, 0), (tmp_path, 1)])
        senders_done.set()
        received = [name for receiver in receivers for name in receiver.get()]
    assert sorted(received) == [(sender, n) for sender in (0, 1) for n in range(MESSAGES)]


@pytest.mark.parametrize("on_redis", [False, True])
def test_wakes_never_pile_up(request, tmp_path, monkeypatch, on_redis):
    monkeypatch.setenv("CELERY_BROKER_URL", "amqp://127.0.0.1:1/another-application")
    redis_url = request.getfixturevalue("redis").url if on_redis else None
    app = build_app(Settings(home=tmp_path, redis_url=redis_url))
    broker = Broker(app)
    for _ in range(5):
        broker.wake(["score"])
    with app.connection_for_read() as connection:
        assert [connection.default_channel._size(queue) for queue in ("score", "tag")] == [1, 0]
