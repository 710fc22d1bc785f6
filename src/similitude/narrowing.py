"""One output of a model, so that work on it neither pays for the others nor sends them to a worker."""

from dataclasses import replace

from similitude.model import Model


def only(model: Model, output: str) -> Model:
    if model.outputs == [output]:
        return model
    k = model.outputs.index(output)
    measured = replace(model.measured, y=model.measured.y[:, [k]], sd=model.measured.sd[:, [k]])
    schema = replace(model.schema, outputs=(model.schema.outputs[k],))
    return replace(model, schema=schema, measured=measured, surrogates=(model.surrogates[k],))
