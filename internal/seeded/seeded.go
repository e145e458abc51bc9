// Package seeded runs property tests from a fixed seed, so that they pass or fail the same way every time.
package seeded

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property a number of times. With -rapid.seed on the command line, rapid's own flags apply instead.
// It sets those flags, so the test must not be parallel.
func Check(t *testing.T, times int, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(times), "rapid.nofailfile": "true"} {
			old := flag.Lookup(name).Value.String()
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
			defer flag.Set(name, old) //nolint:errcheck // it was valid before
		}
	}
	rapid.Check(t, property)
}
