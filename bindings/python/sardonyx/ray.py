"""Batch inference on Ray Data. It needs the extra of that name: `pip install 'sardonyx[ray]'`."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import ray

from sardonyx._arrow_columns import to_column, to_input
from sardonyx._errors import InvalidArgumentError, check_name
from sardonyx._providers import Provider, read_providers
from sardonyx._session import InferenceSession, Recipe

__all__ = ["predict"]


def predict(
    dataset: ray.data.Dataset,
    session: InferenceSession,
    *,
    input_columns: Mapping[str, str] | None = None,
    output_names: Sequence[str] | None = None,
    batch_size: int = 256,
    workers: int | None = None,
    num_cpus: float = 1,
    providers: Sequence[Provider] | None = None,
    **map_options: Any,
) -> ray.data.Dataset:
    """The rows of `dataset`, with one more column for each output of the model.

    Each input reads the column of its name, unless `input_columns` names another. Each worker loads the session once,
    with `providers` if they are given, and with a thread for each of its `num_cpus`. Without a number of `workers`,
    Ray adds them as it sees fit. Other options, such as `num_gpus`, go to `Dataset.map_batches`.
    """
    inputs = [value.name for value in session.get_inputs()]
    outputs = [value.name for value in session.get_outputs()]
    defaulted = [value.name for value in session.get_overridable_initializers()]
    for name in input_columns or ():
        check_name(name, "input", inputs + defaulted)
    for name in output_names or ():
        check_name(name, "output", outputs)

    recipe = session._recipe.for_reloading()
    if providers is not None:
        recipe = replace(recipe, providers=read_providers(providers, None))
    # Ray would report a mapped file that has changed as an object that it cannot serialise.
    recipe = replace(recipe, fingerprint=copy.deepcopy(recipe.fingerprint))
    columns = {name: name for name in inputs} | dict(input_columns or {})
    return dataset.map_batches(
        Predictor,
        fn_constructor_args=(recipe, columns, list(output_names or outputs)),
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=num_cpus,
        **map_options,
    )


class Predictor:
    """What each worker runs. Ray shows this name in its progress and its errors."""

    def __init__(self, recipe: Recipe, input_columns: Mapping[str, str], output_names: Sequence[str]) -> None:
        options = recipe.for_reloading().options
        options.use_per_session_threads = True
        options.intra_op_num_threads = max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))
        options.inter_op_num_threads = 0
        self._session = InferenceSession._from_recipe(replace(recipe, options=options))
        declared = [*self._session.get_inputs(), *self._session.get_overridable_initializers()]
        self._inputs = [(value, input_columns[value.name]) for value in declared if value.name in input_columns]
        self._output_names = output_names

    def __call__(self, batch: pa.Table) -> pa.Table:
        feed = {}
        for value, column in self._inputs:
            if column not in batch.column_names:
                columns = ", ".join(batch.column_names)
                raise InvalidArgumentError(f"the input {value.name!r} has no column {column!r} among {columns}")
            feed[value.name] = to_input(column, batch[column], value)
        for name, output in zip(self._output_names, self._session.run(self._output_names, feed), strict=True):
            if name in batch.column_names:
                raise InvalidArgumentError(f"the output {name!r} would overwrite a column, so rename that first")
            batch = batch.append_column(name, to_column(name, output, batch.num_rows))
        return batch
