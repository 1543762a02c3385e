"""What loading a model takes, for the classes that hold a session of their own."""

from collections.abc import Sequence

from sardonyx import _native
from sardonyx._environment import Environment, choose_environment
from sardonyx._logging import LogSink
from sardonyx._options import SessionOptions, to_native
from sardonyx._providers import Provider, read_providers, with_added


class NativeSetup:
    """Keep it for as long as the session, whose log it receives."""

    def __init__(
        self, sess_options: SessionOptions | None, providers: Sequence[Provider] | None, environment: Environment | None
    ) -> None:
        given = sess_options or SessionOptions()
        self.options: _native.SessionOptions = to_native(
            given, with_added(read_providers(providers, None), given._providers), ()
        )
        self._owner = environment
        self._log_sink = LogSink(given.log_callback)
        self._log_sink.connect(self.options)
        self.environment = choose_environment(environment, given.use_per_session_threads)
