package strictyaml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reins-dev/reins/internal/text"
)

// Suggest words the cure for a word that is not among the valid ones: the nearest, then all of them.
func Suggest(word string, valid []string) string {
	if len(valid) == 0 {
		return "remove it"
	}
	word = strings.ToLower(text.Head(word, maxQuotedBytes))
	distance := func(candidate string) int {
		edits := levenshtein.ComputeDistance(word, candidate)
		if len(word) > 2 && (strings.Contains(candidate, word) || strings.Contains(word, candidate)) {
			return min(edits, 2) // a shortened or lengthened name, such as max_cost for max_cost_usd
		}
		return edits
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("did you mean %q? (valid: %s)", nearest, strings.Join(valid, ", "))
}
