# Makes the published port speak TLS, and only TLS. Add it after docker-compose.yaml.
services:
  traefik:
    environment:
      TRAEFIK_ENTRYPOINTS_API_HTTP_TLS: "true"
    volumes:
      - ./deploy/traefik/tls.yaml:/etc/reins/tls.yaml:ro
      - ${REINS_TLS_DIR:?set it to the absolute path of a folder with cert.pem and key.pem}:/etc/tls:ro
