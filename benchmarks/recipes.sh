#!/usr/bin/env bash
# Runs each training recipe to its end, and has a small language model write triplets and sentences.
# It takes most of a day on two cores. Stop it at any time: the same command goes on from there.
#
#     benchmarks/recipes.sh ../shared/data results
#
# The tables are in results/grid/results.md, and each learning curve in its model's training.json.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
data=$(cd "$1" && pwd)
mkdir -p "$2"
cd "$2"
ln -sfn "$data" data
cp "$here/recipes.toml" .
cat > transfer.toml <<TOML
[align.anatomy]
source = "data/align/anatomy/source.owl"
target = "data/align/anatomy/target.owl"
reference = "data/align/anatomy/reference.rdf"

[discover.food]
ontology = "data/place/food/full.obo"

[place.food]
ontology = "data/place/food/seed.obo"
queries = "data/place/food/test.tsv"
gold = "data/place/food/test.gold.tsv"

[link.gscplus]
ontology = "data/link/gscplus/ontology.obo"
labelled = "data/link/gscplus/phrases.test.jsonl"
TOML

ontologies=(data/ontologies/{envo.obo,po.obo,cl-edit.owl,oeo-physical.omn,stato-1.3.owl,pizza.owl,schemaorg.nt})
for style in balanced ava; do
    [ -e "$style/report.json" ] || ontograft triplets "${ontologies[@]}" -o "$style" --style "$style"
done
# AVA's own split, which holds out subgraphs of the ontologies that it trains on.
mkdir -p ava-subgraphs
cp ava/validation.json ava-subgraphs
python - <<'PYTHON'
import json, pathlib, zlib

splits = {"train": [], "test": []}
for triplet in json.loads(pathlib.Path("ava/train.json").read_bytes()):
    splits["train" if zlib.crc32(triplet["subgraph_id"].encode()) % 10 else "test"].append(triplet)
for name, triplets in splits.items():
    pathlib.Path(f"ava-subgraphs/{name}.json").write_text(json.dumps(triplets))
PYTHON
ontograft experiment recipes.toml -o grid

python "$here/../scripts/serve_model.py" HuggingFaceTB/SmolLM2-360M-Instruct --port 8765 &
trap 'kill $!' EXIT
until (: < /dev/tcp/127.0.0.1/8765) 2> /dev/null; do kill -0 $!; sleep 2; done
llm=(--llm-url http://127.0.0.1:8765/v1 --llm-model SmolLM2-360M-Instruct)
ontograft triplets data/ontologies/po.obo -o llm-triplets --style ava --subgraphs 100 "${llm[@]}"
ontograft dataset synthesize data/ontologies/po.obo -o llm-sentences.jsonl --terms 120 "${llm[@]}"
