"""Changes one part of a good model's last node, to find out whether the engine looks at that part."""

import onnx
from onnx import AttributeProto, TensorProto, helper

import sardonyx
from tests.support import Model, open_session


def error_of(model, feeds, level="disabled"):
    """The message with which loading or running fails, or None."""
    try:
        open_session(Model(model.SerializeToString(), feeds), level, intra_op_num_threads=1).run(None, feeds)
    except sardonyx.Error as error:
        return str(error)
    return None


def copy_of(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def with_attribute(model, attribute):
    changed = copy_of(model)
    node = changed.graph.node[-1]
    kept = [each for each in node.attribute if each.name != attribute.name]
    del node.attribute[:]
    node.attribute.extend([*kept, attribute])
    return changed


def unreadable(name):
    """An attribute that is an error for whatever reads it, because it is a type, and that of a map."""
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    return AttributeProto(
        name=name, type=AttributeProto.TYPE_PROTO, tp=helper.make_map_type_proto(TensorProto.INT64, scalar)
    )


def unread_attributes(model, feeds, names):
    return {name for name in names if error_of(with_attribute(model, unreadable(name)), feeds) is None}


def attributes_that_take_any_text(model, feeds, attributes):
    """Of a schema's attributes, those for which a made-up value is no error, at either level."""
    made_up = {"STRING": "unheard_of", "STRINGS": ["unheard_of"]}
    return {
        name
        for name, attribute in attributes.items()
        for level in ("disabled", "all")
        if (value := made_up.get(attribute.type.name))
        and error_of(with_attribute(model, helper.make_attribute(name, value)), feeds, level) is None
    }


def check_extras_are_refused(model, feeds, schema, other_attributes=()):
    """`other_attributes` are names that are right for another version."""
    for name in {"unheard_of", *other_attributes, *(name.swapcase() for name in schema.attributes)} - {
        *schema.attributes
    }:
        message = error_of(with_attribute(model, helper.make_attribute(name, 1)), feeds)
        assert f"attribute '{name}'" in (message or ""), name
        if name.swapcase() in schema.attributes:
            assert f"the nearest known one is '{name.swapcase()}'" in message or name == "CONSUMED_INPUTS"

    unlimited = 2**31 - 1
    if schema.max_input != unlimited:
        changed = copy_of(model)
        changed.graph.initializer.append(helper.make_tensor("extra", TensorProto.FLOAT, [], [1]))
        inputs = changed.graph.node[-1].input
        inputs.extend([""] * (schema.max_input - len(inputs)) + ["extra"])
        assert f"takes at most {schema.max_input} inputs" in (error_of(changed, feeds) or "")
    if schema.max_output != unlimited:
        changed = copy_of(model)
        outputs = changed.graph.node[-1].output
        outputs.extend([""] * (schema.max_output - len(outputs)) + ["extra"])
        assert f"gives at most {schema.max_output} outputs" in (error_of(changed, feeds) or "")
