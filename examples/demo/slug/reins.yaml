agent: scripted
agents:
  # A shell script stands in for a model, so the demo needs no key. The prompt arrives on its standard input.
  scripted: {adapter: command, run: sh scripted-agent.sh}
validators:
  - {name: test, run: sh test.sh, timeout: 1m}
budget: {max_duration_seconds: 120}
attempts: 3
protected: [test.sh]  # the agent may not make the test pass by changing it
delivery: branch
