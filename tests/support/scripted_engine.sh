#!/usr/bin/env bash
# Runs $TF with the scripted provider, whose objects live in ./remote.
set -euo pipefail
if [[ $1 == init ]]; then
  platform=$(python -c 'from madang._install.packages import PLATFORM; print(PLATFORM)')
  folder=mirror/registry.opentofu.org/hashicorp/scripted/1.0.0/$platform
  mkdir -p "$folder" remote/objects
  printf '#!/bin/sh\nexec python "%s/scripted_provider.py"\n' "$PWD" >"$folder/terraform-provider-scripted"
  chmod +x "$folder/terraform-provider-scripted"
  set -- "$@" -plugin-dir=mirror
fi
SCRIPTED_FOLDER=$PWD/remote TF_DISABLE_PLUGIN_TLS=1 exec "$TF" "$@"
