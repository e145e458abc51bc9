package wire

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnAbortedAnswerIsTakenForALostLeader(t *testing.T) {
	require.True(t, aborts(func() { panic(http.ErrAbortHandler) }))
	require.False(t, aborts(func() {}))
	require.PanicsWithValue(t, "a bug", func() { aborts(func() { panic("a bug") }) })
}
