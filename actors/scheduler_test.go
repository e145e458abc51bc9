package actors

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/seeded"
)

func TestSlotsAreNeverOverbookedNorIdleAndServeInTurn(t *testing.T) {
	all := map[string]*reinsv1.Presence{"a": {Slots: 1}, "b": {Slots: 2, Labels: []string{"gpu", "linux"}}, "leader": {Slots: 1}}
	needs := map[byte]need{'a': {homeNode: "a"}, 'g': {labels: "gpu,linux"}, 'x': {homeNode: "a", labels: "gpu"}}
	suits := map[byte]string{'a': "a", 'g': "b", 'x': "", '_': "a b leader"}
	seeded.Check(t, 200, func(t *rapid.T) {
		s := newSlots("leader")
		s.nodes = maps.Clone(all)
		ids := rapid.StringMatching("[agx__][0-3]") // the first letter says what the task needs
		mayUse := func(node string) func(string) bool {
			return func(id string) bool { return slices.Contains(strings.Fields(suits[id[0]]), node) }
		}
		var waiting []string
		leave := func(id string) { waiting = slices.DeleteFunc(waiting, func(other string) bool { return other == id }) }
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				id := ids.Draw(t, "id")
				had := s.held[id]
				node := s.ask(id, needs[id[0]])
				require.True(t, node == "" || s.nodes[node] != nil, "a slot on a node that has gone")
				if node == "" && !slices.Contains(waiting, id) {
					waiting = append(waiting, id)
				}
				if node == "leader" && had != node {
					require.True(t, s.nodes["a"] == nil || s.used["a"] == 1, "the leader is the last choice")
				}
			},
			"drop": func(t *rapid.T) {
				id := ids.Draw(t, "id")
				s.drop(id)
				leave(id)
			},
			"a node comes or goes": func(t *rapid.T) {
				if node := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "node"); s.nodes[node] == nil {
					s.nodes[node] = all[node]
				} else {
					delete(s.nodes, node)
				}
			},
			"": func(t *rapid.T) {
				for _, id := range s.grant() {
					require.Equal(t, waiting[slices.IndexFunc(waiting, mayUse(s.held[id]))], id)
					leave(id)
				}
				used := map[string]uint32{}
				for id, node := range s.held {
					require.True(t, mayUse(node)(id))
					used[node]++
				}
				for node, presence := range s.nodes {
					require.LessOrEqual(t, used[node], presence.Slots)
					require.False(t, used[node] < presence.Slots && slices.ContainsFunc(waiting, mayUse(node)))
				}
			},
		})
	})
}

func TestARunWaitsForANodeThatHasWhatItNeeds(t *testing.T) {
	s, metered := newSlots("leader"), need{agent: "credential"}
	s.nodes = map[string]*reinsv1.Presence{"leader": {Slots: 1}, "keyless": {Slots: 9, Lacks: []string{"credential"}}, "full": {Slots: 99, Lacks: []string{"disk"}}}
	require.Equal(t, "leader", s.ask("first", metered))
	require.Empty(t, s.ask("second", metered))
	require.Equal(t, "keyless", s.ask("unmetered", need{}))
	delete(s.nodes, "leader")
	require.Equal(t, []string{"second"}, s.grant(), "with no fit node, the run fails with its cure")
}
