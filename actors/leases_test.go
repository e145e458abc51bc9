package actors

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

const leasedRun = "t-0000000000000-1"

// oneLiveRun is a state in which leasedRun is live on the node "worker".
type oneLiveRun struct{ Store }

func (oneLiveRun) Task(id string) (*reinsv1.Task, error) {
	return &reinsv1.Task{Id: id, Runs: []*reinsv1.Run{{Id: leasedRun, Node: "worker", State: reinsv1.Run_RUNNING}}}, nil
}

func TestARunIsGivenUpOnlyAfterItsLastLeaseAndThenGetsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		isNew, renewed, started bool
		lasts                   time.Duration
	}{
		"never asked for":       {isNew: true, lasts: startTimeout},
		"renewed":               {isNew: true, renewed: true, started: true, lasts: time.Minute + leaseMargin},
		"found by a new leader": {started: true, lasts: time.Minute + leaseMargin},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := &Leader{Config: Config{Store: oneLiveRun{}, Lease: time.Minute}, leases: leases{runs: map[string]*lease{}}}
				renews := func(node string) bool {
					granted, err := l.Renew(node, []string{leasedRun})
					require.NoError(t, err)
					return len(granted) == 1
				}
				l.openLease(leasedRun, c.isNew)
				require.False(t, renews("another"))
				require.True(t, !c.renewed || renews("worker"))

				time.Sleep(c.lasts - time.Nanosecond)
				expired, _ := l.expireLease(leasedRun)
				require.False(t, expired)
				time.Sleep(time.Nanosecond)
				expired, started := l.expireLease(leasedRun)
				require.Equal(t, []bool{true, c.started}, []bool{expired, started})
				require.False(t, renews("worker"))
			})
		})
	}
}
