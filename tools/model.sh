# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The test of Aider, a real Ollama, a real llama-server and real weights. What it downloads stays in build/model.

test_models=(HuggingFaceTB/SmolLM2-135M-Instruct HuggingFaceTB/SmolLM2-360M-Instruct)

# Aider does not run on Python 3.13, so the system's may not do. The tests install Aider from these wheels, as users do.
need_aider() {
    local python=build/model/python/bin/python3 wheels=build/model/wheels
    [[ -x $python ]] || micromamba create -q -y -p "$PWD/build/model/python" -c conda-forge python=3.12 pip ||
        die "cannot install Python 3.12"
    ! cmp -s tests/model/requirements.txt $wheels/requirements.txt || return 0
    echo "Downloading Aider"
    rm -rf $wheels
    $python -m pip install -q --root-user-action ignore uv pipx huggingface_hub || die "cannot install uv, pipx and huggingface_hub"
    $python -m pip wheel -q --wheel-dir $wheels -r tests/model/requirements.txt || die "cannot download Aider"
    cp tests/model/requirements.txt $wheels/
}

need_weights() {
    local folder=build/model/weights/${1#*/}
    [[ ! -d $folder ]] || return 0
    echo "Downloading $1"
    build/model/python/bin/python3 -c 'import sys, huggingface_hub
huggingface_hub.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=["*.json", "*.safetensors"])' \
        "$1" "build/model/partial/$1" || die "cannot download $1 from Hugging Face"
    mkdir -p build/model/weights
    mv "build/model/partial/$1" "$folder"
}

run_model_test() {
    command -v micromamba >/dev/null || die "this needs micromamba, to get Ollama and Python 3.12 from conda-forge"
    need_test_packages
    need_ollama
    need_aider
    [[ -x build/model/llama/bin/llama-server ]] ||
        micromamba create -q -y -p "$PWD/build/model/llama" -c conda-forge 'llama.cpp=9222=cpu*' || die "cannot install llama.cpp"
    local model
    for model in "${test_models[@]}"; do need_weights "$model"; done
    build
    stage tests build/ollama build/model
    cd "$staged" || exit
    local suite=(env "BERM_PROGRAM=$staged/bin/berm" "BERM_TEST_OLLAMA=$staged/ollama/bin/ollama" "BERM_TEST_MODEL=$staged/model"
        PYTHONDONTWRITEBYTECODE=1 nice /usr/bin/python3 -m pytest -q -ra -p no:cacheprovider tests/model "$@")
    if ((EUID == 0)); then unprivileged "${suite[@]}"; else "${suite[@]}"; fi
}
