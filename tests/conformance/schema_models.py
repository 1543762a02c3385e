"""Makes a model of one node for a schema and a choice of its types."""

import re

import numpy as np
from onnx import TensorProto, defs, helper, numpy_helper

from tests.conformance.examples import DEFAULT, EXAMPLES

# The schemas' type strings name an element type as TensorProto does, in lower case.
ELEMENT = re.compile(r"(\w+)\)+$")
PREFERRED = ("tensor(float)", "tensor(int64)", "tensor(uint8)", "seq(tensor(float))", "optional(tensor(float))")
OUTPUT_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "output_type")


def element_of(type_string):
    return TensorProto.DataType.Value(ELEMENT.search(type_string)[1].upper())


def with_element(type_string, other):
    return ELEMENT.sub(lambda match: match[0].replace(match[1], ELEMENT.search(other)[1]), type_string)


def tensor_of(values, type_string, name=""):
    values, element = np.asarray(values), element_of(type_string)
    if element == TensorProto.STRING:
        return numpy_helper.from_array(values.astype(int).astype(str).astype(object), name)
    return numpy_helper.from_array(values.astype("float32").astype(helper.tensor_dtype_to_np_dtype(element)), name)


def usual_types(schema):
    return {
        constraint.type_param_str: next(
            each for each in (*PREFERRED, *sorted(constraint.allowed_type_strs)) if each in constraint.allowed_type_strs
        )
        for constraint in schema.type_constraints
    }


def type_choices(schema):
    """Each allowed type of each constraint once, with the other constraints at their usual types."""
    for constraint in schema.type_constraints:
        for allowed in sorted(constraint.allowed_type_strs):
            if "complex" not in allowed:
                yield constraint.type_param_str, allowed


class NodeModel:
    def __init__(self, schema, varied, chosen):
        self.schema = schema
        self.types = usual_types(schema) | {varied: chosen}
        self.chosen = chosen
        self.example = dict(EXAMPLES.get(schema.name, {}))
        self.nodes, self.initializers, self.inputs, self.feeds = [], [], [], {}
        self._tie_types(varied)
        self._add_attributes_that_depend_on_types()

    def type_of(self, parameter):
        return self.types.get(parameter.type_str, parameter.type_str)

    def _tie_types(self, varied):
        """Some constraints are independent in the schema, and tied by its text."""
        name = self.schema.name
        if name.startswith("Sequence") or name in ("SplitToSequence", "ConcatFromSequence"):
            if varied != "I":
                self.types |= {key: with_element(each, self.chosen) for key, each in self.types.items() if key != "I"}
        elif name in ("Optional", "OptionalGetElement"):
            held = self.chosen.removeprefix("optional(").removesuffix(")") if "optional" in self.chosen else self.chosen
            self.types = {"V": held, "O": self.chosen if varied == "O" else f"optional({held})"}
        elif name == "BitCast":
            self.types = dict.fromkeys(self.types, self.chosen)
        elif name in ("CategoryMapper", "LabelEncoder") and self.schema.since_version == 1:
            other = "tensor(int64)" if "string" in self.chosen else "tensor(string)"
            self.types = {key: self.chosen if key == varied else other for key in self.types}
        elif name == "DictVectorizer":
            key = "string" if ELEMENT.search(self.chosen)[1] != "string" else "int64"
            self.types = {"T1": self.chosen if varied == "T1" else with_element(f"map({key}, x)", self.chosen)}
            self.types["T2"] = with_element("tensor(x)", self.chosen)

    def _add_attributes_that_depend_on_types(self):
        schema = self.schema
        given = self.type_of(schema.inputs[0]) if schema.inputs else ""
        result = self.type_of(schema.outputs[0])
        for attribute in set(OUTPUT_TYPE_ATTRIBUTES) & set(schema.attributes):
            is_text = schema.attributes[attribute].type == defs.OpSchema.AttrType.STRING
            self.example[attribute] = TensorProto.DataType.Name(element_of(result)) if is_text else element_of(result)
        labels = {"strings": ["0", "1"]} if "string" in result else {"ints": [0, 1], "int64s": [0, 1]}
        keys = {"strings": ["1"]} if "string" in given else {"int64s": [1]}
        self.example |= {f"classlabels_{kind}": values for kind, values in labels.items()}
        self.example |= {f"{role}_{kind}": values for kind, values in keys.items() for role in ("pool", "cats")}
        self.example |= {"string_vocabulary": ["1"]} if "map(string" in given else {"int64_vocabulary": [1]}
        self.example |= {"imputed_value_int64s": [1]} if "int" in given else {"imputed_value_floats": [1.0]}
        self.example |= {"cast_to": "TO_" + ELEMENT.search(result)[1].upper(), "classes_strings": ["1"]}
        if schema.name in ("Constant", "ConstantOfShape"):
            self.example["value"] = tensor_of([1], result)
        elif schema.name == "LabelEncoder" and schema.since_version > 1:
            for role, type_string in (("keys", given), ("values", result)):
                listed = {"tensor(string)": "strings", "tensor(int64)": "int64s", "tensor(float)": "floats"}.get(
                    type_string
                )
                tensor = tensor_of([1], type_string)
                self.example[f"{role}_{listed or 'tensor'}"] = (
                    numpy_helper.to_array(tensor).tolist() if listed else tensor
                )
        elif schema.name == "TreeEnsemble":
            self.example["nodes_modes"] = tensor_of([0], "tensor(uint8)")
            self.example |= {"nodes_splits": tensor_of([1], given), "leaf_weights": tensor_of([1, 2], given)}

    def _add_value(self, name, values, type_string):
        if type_string.startswith("tensor"):
            self.initializers.append(tensor_of(values, type_string, name))
        elif type_string.startswith("map"):
            key = "string" if type_string.startswith("map(string") else "int64"
            held = helper.make_tensor_type_proto(element_of(type_string), [])
            self.inputs.append(helper.make_value_info(name, helper.make_map_type_proto(element_of(key + ")"), held)))
            self.feeds[name] = {"1" if key == "string" else 1: numpy_helper.to_array(tensor_of(1, type_string)).item()}
        else:
            wrapper, held = type_string.removesuffix(")").split("(", 1)
            self._add_value(f"{name}_held", values, held)
            operator = "SequenceConstruct" if wrapper == "seq" else "Optional"
            self.nodes.append(helper.make_node(operator, [f"{name}_held"], [name]))

    def build(self):
        schema = self.schema
        names = []
        for parameter in schema.inputs:
            is_given = parameter.name in self.example or parameter.option != parameter.option.Optional
            names.append(parameter.name if is_given else "")
            if is_given:
                self._add_value(parameter.name, self.example.get(parameter.name, DEFAULT), self.type_of(parameter))
        if schema.name == "If":
            self._add_value("captured", DEFAULT, self.type_of(schema.outputs[0]))
        attributes = {
            key: value for key, value in self.example.items() if key in schema.attributes and key not in names
        }
        required = [each for each in schema.outputs if each.option != each.option.Optional] or schema.outputs[:1]
        outputs = [f"result_{index}" for index in range(len(required))]
        self.nodes.append(helper.make_node(schema.name, names, outputs, domain=schema.domain, **attributes))

        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, schema.name, self.inputs, declared, self.initializers)
        opsets = {"": 21} | {schema.domain: schema.since_version}
        return helper.make_model(graph, opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()])
