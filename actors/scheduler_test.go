package actors

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reins-dev/reins/internal/seeded"
)

func TestSlotsAreNeverOverbookedNorIdleAndServeInTurn(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		capacity := map[string]int{"a": 1, "b": 2}
		s := newSlots(map[string]Worker{"a": {Slots: 1}, "b": {Slots: 2}})
		ids := rapid.StringMatching("[ab_][0-3]") // the first letter is the home node
		home := func(id string) string { return map[byte]string{'a': "a", 'b': "b"}[id[0]] }
		mayUse := func(node string) func(string) bool {
			return func(id string) bool { return home(id) == "" || home(id) == node }
		}
		var waiting []string
		leave := func(id string) { waiting = slices.DeleteFunc(waiting, func(other string) bool { return other == id }) }
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				if id := ids.Draw(t, "id"); s.ask(id, home(id)) == "" && !slices.Contains(waiting, id) {
					waiting = append(waiting, id)
				}
			},
			"release": func(t *rapid.T) {
				id := ids.Draw(t, "id")
				leave(id)
				want := ""
				if node, ok := s.held[id]; ok {
					if first := slices.IndexFunc(waiting, mayUse(node)); first >= 0 {
						want = waiting[first]
					}
				}
				require.Equal(t, want, s.release(id))
				leave(want)
			},
			"": func(t *rapid.T) {
				used := map[string]int{}
				for id, node := range s.held {
					require.True(t, mayUse(node)(id))
					used[node]++
				}
				for node, slots := range capacity {
					require.LessOrEqual(t, used[node], slots)
					require.False(t, used[node] < slots && slices.ContainsFunc(waiting, mayUse(node)))
				}
			},
		})
	})
}
