"""The Replay button's scanner."""

from spineus.mrml.feed import Feed
from spineus.mrml.nodes import in_scene
from spineus.mrml.recording import send
from spineus.mrml.sequences import Clip
from spineus.widgets.controller import Callback
from spineus.widgets.runner import timer

REPLAY_MS = 40


class Player:
    """Sends a clip's frames to a feed, again and again. `ended` is called after each round."""

    def __init__(self, clip: Clip, feed: Feed, ended: Callback) -> None:
        self._clip, self._feed, self._ended, self._frame = clip, feed, ended, 0
        self._timer = timer(self.send_next)
        self._timer.start(REPLAY_MS)

    def rewind(self) -> None:
        """The first frame replaces any that is still waiting in the feed."""
        self._send(0)

    def stop(self) -> None:
        self._timer.stop()

    def send_next(self) -> None:
        if not (in_scene(self._clip.images) and in_scene(self._feed.node)):
            self.stop()
        elif self._feed.wait_s() is not None:  # a slow computer plays slowly, and skips nothing
            return
        elif self._frame < len(self._clip):
            self._send(self._frame)
        else:
            self._frame = 0
            self._ended()

    def _send(self, frame: int) -> None:
        if in_scene(self._clip.images):
            send(self._clip, frame, self._feed.node)
        self._frame = frame + 1
