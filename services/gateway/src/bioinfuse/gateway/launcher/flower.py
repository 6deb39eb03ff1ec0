"""`bioinfuse flower`: Celery's dashboard, password-protected and read-only."""

import logging
import signal
import sys

from flower.app import Flower
from flower.options import options
from flower.urls import settings as tornado_settings
from tornado.ioloop import PeriodicCallback

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.broker import create_redis_app
from bioinfuse.shared.runtime.logs import configure_json_logging
from bioinfuse.shared.runtime.settings import Settings


def run_flower(host: str, port: int) -> None:
    settings = Settings()
    if not settings.flower_password:
        raise InputError(
            "Flower needs a password. Set BIOINFUSE_FLOWER_PASSWORD; the user name is bioinfuse."
        )
    configure_json_logging()
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)  # an empty worker list is not an error
    options.address, options.port = host, port
    options.basic_auth = [f"bioinfuse:{settings.flower_password.get_secret_value()}"]
    options.read_only = True
    options.purge_offline_workers = 600
    options.tasks_columns = "name,kwargs,state,result,received,runtime,worker"
    dashboard = Flower(capp=create_redis_app(settings), options=options, **tornado_settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    dashboard.start_http_server()
    # Flower inspects the workers only at startup, but workers are added and removed at run time.
    PeriodicCallback(dashboard.update_workers, 10_000).start()
    try:
        dashboard.start()
    except KeyboardInterrupt:
        pass
    finally:
        dashboard.stop()
