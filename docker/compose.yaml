# A read-only look at a garden, on http://127.0.0.1:8080:
#
#   GARDEN_KUBECONFIG=$PWD/garden.yaml RUN_AS=$(id -u):$(id -g) docker compose --file docker/compose.yaml up --build
#
# The kubeconfig must hold its own credentials, and name an address that a container can reach.
name: espalier
services:
  espalier:
    image: espalier
    build: {context: .., dockerfile: docker/Dockerfile}
    command:
      - serve
      - --read-only
      - --kubeconfig=/run/secrets/garden
      - --listen=0.0.0.0:8080
      # The port is published on loopback only. For any other address, use --tls-cert and --tls-key.
      - --insecure-plaintext
    ports: ["127.0.0.1:8080:8080"]
    secrets: [garden]
    # A user who may read the kubeconfig.
    user: ${RUN_AS:-65532:65532}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    restart: unless-stopped
secrets:
  garden:
    file: ${GARDEN_KUBECONFIG:?name the kubeconfig of the garden, by its absolute path}
