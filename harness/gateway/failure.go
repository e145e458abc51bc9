package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/text"
)

const (
	// shortWait is the longest rate limit that an agent sits out inside its run, and the guess when a provider names none.
	shortWait = time.Minute
	// maxWait bounds the wait that a provider can ask for.
	maxWait = 24 * time.Hour
	// maxQuoteBytes bounds a provider's words in a message.
	maxQuoteBytes = 1024
)

const redirected = "the model provider answered with a redirect, which is never followed because it would hand the key on; " +
	"export the final address as ANTHROPIC_BASE_URL, " + restartCure

// failureOf names a provider's refusal. said is its message, already redacted.
// final says that repeating the request within this run is of no use.
func failureOf(status int, header http.Header, said string, now time.Time) (failure *Stop, final bool) {
	said = text.Line(text.Head(cmp.Or(said, http.StatusText(status)), maxQuoteBytes))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusPaymentRequired:
		return &Stop{Reason: reinsv1.ReasonCredentials, Message: fmt.Sprintf("the model provider refused the credential (%d: %s); "+
			"export a working ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, %s", status, said, restartCure)}, true
	case status == http.StatusTooManyRequests:
		wait := retryAfter(header.Get("Retry-After"), now)
		return &Stop{Reason: reinsv1.ReasonRateLimited, Message: "the model provider's rate limit was met: " + said, RetryAt: now.Add(wait)}, wait > shortWait
	case status/100 == 3:
		return &Stop{Reason: reinsv1.ReasonSetup, Message: redirected}, true
	default:
		return &Stop{Reason: reinsv1.ReasonAgentError, Message: fmt.Sprintf("the model provider failed (%d: %s)", status, said)}, false
	}
}

// retryAfter reads a Retry-After header, which holds seconds or a date.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxWait)
	}
	return shortWait
}

// statusOf returns the HTTP status that goes with the type of an error inside a stream.
func statusOf(errorType string) int {
	for status, name := range errorTypes {
		if name == errorType {
			return status
		}
	}
	return http.StatusInternalServerError
}

func overBudget(format string, args ...any) Stop {
	return Stop{Reason: reinsv1.ReasonBudget, Message: fmt.Sprintf(format, args...)}
}

// priceCure says how the operator sets a model's price.
func priceCure(model, input, output string) string {
	return fmt.Sprintf("put `prices: {%q: {input: %s, output: %s}}` in the file given to `reins serve --config`", model, input, output)
}
