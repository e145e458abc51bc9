package lifecycle

import (
	"cmp"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/text"
)

const (
	// MaxDeliveryFailures is where a delivery stops trying by itself, after about a day.
	MaxDeliveryFailures = 32

	firstDeliveryBackoff = 2 * time.Second
	maxDeliveryBackoff   = time.Hour
	lastErrorBytes       = 2048
)

// deliver needs an approval of the last run's tree: only Approve and the ways out of WAITING_TOOL call it.
func (s *Step) deliver() {
	if s.Task.Terms.Delivery != "" {
		s.enter(reinsv1.Task_DELIVERING, "")
		return
	}
	s.Task.LastError = "no delivery is configured: add `delivery: branch` (or gitea, or github) to reins.yaml, then run `reins task retry " + s.Task.Id + "`"
	s.enter(reinsv1.Task_WAITING_TOOL, s.Task.LastError)
}

// Delivered records how the delivery of a commit ended.
func (s *Step) Delivered(commit, url string, failure error) {
	task, delivery := s.Task, s.Task.Delivery
	if task.State != reinsv1.Task_DELIVERING || delivery.Commit != commit {
		return
	}
	if failure == nil {
		delivery.Url, task.LastError = url, ""
		s.enter(reinsv1.Task_DONE, "delivered to "+cmp.Or(url, delivery.Branch))
		return
	}
	task.LastError = text.Head(failure.Error(), lastErrorBytes)
	s.enter(reinsv1.Task_WAITING_TOOL, "the delivery failed: "+task.LastError)
	if delivery.Failures++; delivery.Failures < MaxDeliveryFailures {
		s.wakeIn(min(firstDeliveryBackoff<<(delivery.Failures-1), maxDeliveryBackoff))
	}
}
