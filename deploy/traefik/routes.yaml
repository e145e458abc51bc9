# Any voter serves any request. Traefik renders this file as a Go template.
http:
  routers:
    http:
      rule: PathPrefix(`/`)
      middlewares: [next-voter]
      service: http
    # gRPC needs HTTP/2 all the way, and a websocket needs HTTP/1.1.
    grpc:
      rule: HeaderRegexp(`Content-Type`, `^application/grpc`)
      middlewares: [next-voter]
      service: h2c

  middlewares:
    # Only a request that was never sent is repeated.
    next-voter:
      retry: {attempts: 3}

  serversTransports:
    voters:
      forwardingTimeouts: {dialTimeout: 1s, readIdleTimeout: 5s, pingTimeout: 5s}

  services:
    # {{ range $scheme := list "http" "h2c" }}
    "{{ $scheme }}":
      loadBalancer:
        serversTransport: voters
        healthCheck: {path: /healthz, interval: 1s, timeout: 900ms}
        servers:
          - url: "{{ $scheme }}://voter1:7411"
          - url: "{{ $scheme }}://voter2:7411"
          - url: "{{ $scheme }}://voter3:7411"
    # {{ end }}
