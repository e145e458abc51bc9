# A second worker. Add it after docker-compose.yaml, and copy it under another name for each further one.
services:
  worker2:
    extends: {file: docker-compose.yaml, service: worker}
    hostname: worker2
    volumes: ["worker2:/var/lib/reins"]
  invite:
    volumes: ["worker2:/nodes/worker2"]

volumes:
  worker2:
