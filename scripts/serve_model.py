"""Serve a small chat model on this machine, with as much of OpenAI's API as ontograft uses.

    python scripts/serve_model.py HuggingFaceTB/SmolLM2-360M-Instruct --port 8000
    ontograft triplets food.obo -o triplets --llm-url http://127.0.0.1:8000/v1 --llm-model local

It needs the `train` extra, listens on loopback only, and answers one request at a time. A JSON
schema must be that of an object of strings: the keys are written for the model, which fills in
each value. For speed, or for a larger model, use llama.cpp, Ollama or vLLM.
"""

import argparse
import json
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from ontograft.training.devices import training_precision

_TEMPERATURE = 0.7
_TOP_K = 20
_MAX_TOKENS = 200
_MAX_REQUEST_BYTES = 50_000


class ChatModel:
    """Samples replies. The attention cache is kept for the start that two prompts share."""

    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=training_precision())
        self._cache = DynamicCache()
        self._cached_ids: list[int] = []

    def reply(self, request: dict[str, Any]) -> tuple[str, bool]:
        """The text of the reply, and whether the limit on tokens cut it short."""
        prompt = self._tokenizer.apply_chat_template(
            request["messages"], tokenize=False, add_generation_prompt=True
        )
        torch.manual_seed(zlib.crc32(f"{request.get('seed')} {prompt}".encode()))
        limit = min(request.get("max_tokens", _MAX_TOKENS), _MAX_TOKENS)
        if "response_format" not in request:
            return self._complete(prompt, limit)
        values: dict[str, str] = {}
        for key in request["response_format"]["json_schema"]["schema"]["properties"]:
            opening = json.dumps(values | {key: ""}, ensure_ascii=False).removesuffix('"}')
            text, is_cut = self._complete(prompt + opening, limit, stop='"}')
            if is_cut:
                return opening + text, True
            values[key] = text.replace('\\"', '"')
        return json.dumps(values, ensure_ascii=False), False

    def _complete(self, prompt: str, limit: int, stop: str | None = None) -> tuple[str, bool]:
        """Sample until the model ends its turn, or writes `stop`."""
        ids = self._tokenizer.encode(prompt, add_special_tokens=False)
        start, text = len(ids), ""
        for _ in range(limit):
            logits, tokens = self._next_logits(ids).topk(_TOP_K)
            ids.append(int(tokens[(logits / _TEMPERATURE).softmax(dim=0).multinomial(1)]))
            if ids[-1] == self._tokenizer.eos_token_id:
                return text, False
            text = self._tokenizer.decode(ids[start:])
            if stop and stop in text:
                return text.partition(stop)[0], False
        return text, True

    @torch.inference_mode()
    def _next_logits(self, ids: list[int]) -> torch.Tensor:
        pairs = zip(self._cached_ids, ids[:-1], strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if shared < len(self._cached_ids):
            self._cache.crop(shared - len(self._cached_ids))
        self._cached_ids = list(ids)
        new = torch.tensor([ids[shared:]])
        return self._model(new, past_key_values=self._cache, logits_to_keep=1).logits[0, -1].float()


def serve(model: ChatModel, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                size = int(self.headers["Content-Length"])
                if not 0 < size <= _MAX_REQUEST_BYTES:
                    raise ValueError(f"a request has at most {_MAX_REQUEST_BYTES} bytes")
                text, is_cut = model.reply(json.loads(self.rfile.read(size)))
            except (ValueError, LookupError, TypeError) as error:
                self._send(400, {"error": {"message": repr(error)}})
                return
            message = {"role": "assistant", "content": text}
            choice = {"message": message, "finish_reason": "length" if is_cut else "stop"}
            self._send(200, {"choices": [choice]})

        def _send(self, status: int, body: dict[str, Any]) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"Serving at http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="An id on Hugging Face, or a folder, with a chat template.")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    serve(ChatModel(arguments.model), arguments.port)
