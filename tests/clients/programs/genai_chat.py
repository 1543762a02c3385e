"""onnxruntime-genai's chat loop, with a second turn, a rewind, a batch and a beam search."""

import sys

import numpy as np
import onnxruntime_genai as genai

model = genai.Model(sys.argv[1])
tokenizer = genai.Tokenizer(model)


def start(prompts, **search):
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(batch_size=len(prompts), max_length=120, do_sample=False, **search)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(tokenizer.encode_batch(prompts))
    return generator


def extend(generator, count=20):
    for _ in range(count):
        if not generator.is_done():
            generator.generate_next_token()
    return np.array(generator.get_sequence(0))


chat = start(["Why is the sky blue?"])
results = {"logits": chat.get_logits(), "first": extend(chat)}
chat.append_tokens(tokenizer.encode("And at night?"))
results["second"] = extend(chat)
chat.rewind_to(12)
chat.append_tokens(tokenizer.encode("green?"))
results["rewound"] = extend(chat)
results["batch"] = extend(start(["One", "One and two"]))
results["beams"] = extend(start(["Three"], num_beams=3), 120)
np.savez(sys.argv[2], **results)
