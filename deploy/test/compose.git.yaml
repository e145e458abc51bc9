# The test's remote, git://git/shop. Its agent stays at work until the test removes the file "waiting".
services:
  git:
    image: ${REINS_IMAGE}
    pull_policy: never
    working_dir: /tmp
    healthcheck: {test: [CMD, git, ls-remote, "git://localhost/shop"], interval: 1s}
    environment:
      SETTINGS: |
        agent: scripted
        agents:
          scripted:
            adapter: command
            run: touch waiting; while [ -e waiting ]; do sleep 0.1; done; echo right > answer.txt
        validators:
          - {name: test, run: grep -qx right answer.txt}
        delivery: branch
    command:
      - sh
      - -ec
      - |
        git init --quiet --initial-branch=main shop
        printf %s "$$SETTINGS" > shop/reins.yaml
        echo wrong > shop/answer.txt
        git -C shop add .
        git -C shop -c user.name=developer -c user.email=developer@example.com commit --quiet --allow-empty --message Start
        exec git daemon --export-all --enable=receive-pack --base-path=/tmp
