//go:build linux

package main

import (
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func TestEveryPatchStillApplies(t *testing.T) {
	for name, planted := range plants {
		_, err := writeOverlay(t.TempDir(), "..", append(planted.patches, frequentSnapshots))
		require.NoError(t, err, name)
	}
	_, err := writeOverlay(t.TempDir(), "..", []patch{{"go.mod", "no such text", ""}})
	require.ErrorContains(t, err, "0 times")
}

func TestTheModelRefusesWhatNoOrderExplains(t *testing.T) {
	versions := []version{
		{},
		{"submitter", reinsv1.Task_READY, []string{"task.created"}},
		{"", reinsv1.Task_EXECUTING, []string{"task.executing"}},
		{"reviewer", reinsv1.Task_CANCELED, []string{"task.canceled"}},
	}
	op := func(at time.Duration, verb, principal, outcome string, version int) operation {
		return operation{Verb: verb, Principal: principal, Outcome: outcome, Call: at, Return: at + 1, Version: uint32(version), State: versions[version].state}
	}
	read := func(at time.Duration, version int) operation { return op(at, verbRead, "", acknowledged, version) }
	submit, cancel := op(0, verbSubmit, "submitter", acknowledged, 1), op(10, verbCancel, "reviewer", acknowledged, 3)
	for name, c := range map[string]struct {
		history []operation
		want    porcupine.CheckResult
	}{
		"in order":                    {[]operation{submit, read(5, 2), cancel, read(20, 3)}, porcupine.Ok},
		"a timeout that lands late":   {[]operation{submit, op(10, verbCancel, "reviewer", unknown, 0), read(20, 2), read(30, 3)}, porcupine.Ok},
		"a true refusal":              {[]operation{submit, cancel, op(20, verbCancel, "other", refused, 3)}, porcupine.Ok},
		"a stale read":                {[]operation{submit, cancel, read(20, 2)}, porcupine.Illegal},
		"a read that goes back":       {[]operation{submit, read(3, 2), read(6, 1), cancel}, porcupine.Illegal},
		"a read of the future":        {[]operation{submit, read(5, 3), cancel}, porcupine.Illegal},
		"a refusal from an old state": {[]operation{submit, cancel, op(20, verbRetry, "other", refused, 2)}, porcupine.Illegal},
		"a lost command":              {[]operation{submit, op(5, verbCancel, "other", acknowledged, 2), cancel}, porcupine.Illegal},
	} {
		require.Equal(t, c.want, linearizable(versions, c.history), name)
	}
}
