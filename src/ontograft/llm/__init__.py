"""Clients for chat and embedding models, on any server with OpenAI's API."""

from ontograft.llm.chat import LanguageModel, Reply
from ontograft.llm.embedding import EmbeddingModel
from ontograft.llm.server import KEY_VARIABLE, without_surrogates

__all__ = ["KEY_VARIABLE", "EmbeddingModel", "LanguageModel", "Reply", "without_surrogates"]
