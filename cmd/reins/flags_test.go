package main

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts"
)

func checkParser[T any](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for value, want := range good {
		got, err := parse(value)
		require.NoError(t, err, value)
		require.Equal(t, want, got, value)
	}
	for _, value := range bad {
		_, err := parse(value)
		require.Error(t, err, value)
	}
}

func TestALimitIsAboveZeroOrRefused(t *testing.T) {
	checkParser(t, parseUSD, map[string]float64{"5": 5, "$5": 5, "0.25": 0.25}, "", "0", "-1", "NaN", "Inf", "1e-9", ".50", "five", "5,00")
	checkParser(t, parseSeconds, map[string]uint32{"90": 90, "90s": 90, "1h30m": 5400, "1.5m": 90}, "", "0", "-5s", "NaN", "500ms", "1.5", "1h30", "2000000h")
	checkParser(t, parseCount, map[string]uint32{"3": 3}, "", "0", "-1", "1.5", "4294967296")
}

func TestOnlyAWholeTreeIDPinsADecision(t *testing.T) {
	const tree = "0123456789abcdef0123456789abcdef01234567"
	checkParser(t, parseTree, map[string]string{tree: tree}, "", tree[:12], tree+"0", "HEAD")
}

func TestOnlyAPathIsMadeAbsolute(t *testing.T) {
	t.Chdir("/")
	checkParser(t, absoluteSource, map[string]string{
		"shop": "/shop", "./a:b": "/a:b", "https://forge.example/o/n": "https://forge.example/o/n", "git@forge.example:o/n": "git@forge.example:o/n",
	})
}

// A limit that became zero would mean "not set".
func FuzzNoLimitBecomesZero(f *testing.F) {
	for _, seed := range []string{"5", "$0.000001", "90s", "0.4s", "1e-7", "4294967296"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if usd, err := parseUSD(value); err == nil {
			require.Positive(t, contracts.MicroUSD(min(usd, 1)))
		}
		if seconds, err := parseSeconds(value); err == nil {
			again, err := parseSeconds(strconv.FormatUint(uint64(seconds), 10))
			require.NoError(t, err)
			require.Equal(t, seconds, again)
		}
		if count, err := parseCount(value); err == nil {
			require.Positive(t, count)
		}
	})
}
