"""The flags with which the Python verbs of `onnx_run` set up a session."""

import argparse

from sardonyx._options import SessionOptions


def add_session_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", action="append", metavar="NAME[:KEY=VALUE,...]", default=[], help="such as cuda")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: one for each core")
    parser.add_argument("--cache-type", choices=["float32", "float16", "bfloat16"], help="default: the model's")


def session_options_from(flags: argparse.Namespace) -> SessionOptions:
    options = SessionOptions()
    options.intra_op_num_threads = flags.threads
    for provider in flags.provider:
        name, _, settings = provider.partition(":")
        options.add_provider(name, dict(setting.partition("=")[::2] for setting in settings.split(",") if setting))
    return options
