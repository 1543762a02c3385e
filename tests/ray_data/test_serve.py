"""The server's application behind Ray Serve, as the manual shows it."""

import re
import socket
from pathlib import Path

import numpy as np
import openai
import ray
import tritonclient.http as triton
from ray import serve

import sardonyx
from bench.models.seeded_decoder import SeededDecoder
from sardonyx.generation import Generator
from tests.generation.checks import save_byte_tokenizer
from tests.support import assert_matches
from tests.support.encoders import save_text_encoder

MANUAL = Path(__file__).parents[2] / "docs" / "serving.md"


def test_replicas_on_two_nodes_speak_both_protocols(cluster, tmp_path):
    reranker, decoder = save_text_encoder(tmp_path / "reranker.onnx", True), SeededDecoder().save(tmp_path / "smollm2")
    save_byte_tokenizer(decoder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sample = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[-1]
    serve.start(proxy_location="HeadOnly", http_options={"host": "127.0.0.1", "port": port})
    try:
        exec(sample.replace("/shared", str(tmp_path)), {"__name__": "__main__"})
        assert "CPU" not in ray.available_resources()

        feed = {"input_ids": np.array([[4, 5, 6]]), "attention_mask": np.ones((1, 3), np.int64)}
        inputs = [triton.InferInput(name, [1, 3], "INT64").set_data_from_numpy(array) for name, array in feed.items()]
        session = sardonyx.InferenceSession(reranker)
        with triton.InferenceServerClient(f"127.0.0.1:{port}") as client:
            for _ in range(8):
                assert_matches(
                    client.infer("reranker", inputs).as_numpy(session.get_outputs()[0].name), session.run(None, feed)[0]
                )

        messages = [{"role": "user", "content": "Hello"}]
        with openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none") as client:
            chunks = client.chat.completions.create(
                model="smollm2", messages=messages, max_tokens=20, temperature=0, stream=True
            )
            assert "".join(chunk.choices[0].delta.content for chunk in chunks) == Generator(decoder).generate(
                messages, max_tokens=20
            )
    finally:
        serve.shutdown()
