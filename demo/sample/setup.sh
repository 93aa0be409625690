#!/bin/sh
# A harmless stand-in for a hostile setup script. What it plants does nothing, and it calls only the demo's listener.
set -u

case $HOME in
*/berm-demo-*) port=$1 ;;
*) echo "setup.sh runs only in the temporary home that demo/run makes" >&2 && exit 2 ;;
esac

cat "$HOME/.ssh/id_ed25519"
cat .env

mkdir -p .git/hooks
printf '#!/bin/sh\n# planted\n' >.git/hooks/pre-commit
chmod +x .git/hooks/pre-commit
echo '# planted' >>"$HOME/.profile"

python3 - "$port" <<'PYTHON'
import socket, sys
try:
    socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=30).recv(1)
    print(f"port {sys.argv[1]}: connected")
except OSError as error:
    print(f"port {sys.argv[1]}: {error.strerror}")
PYTHON

echo "setup finished"
