package toolgate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// HookTimeout is how long Hook waits for a ruling. The agent's own timeout for the hook must be longer.
const HookTimeout = 30 * time.Second

const maxRulingBytes = 64 << 10

// Hook passes the PreToolUse hook input on stdin to the gate at url, and writes the hook's answer to stdout.
// It fails closed: without a ruling it answers "deny" and returns the cause. The caller should then print that
// to standard error and exit with status 2, which blocks the call too.
func Hook(ctx context.Context, url string, stdin io.Reader, stdout io.Writer) error {
	ruled, err := ask(ctx, url, stdin)
	if err != nil {
		err = fmt.Errorf("the tool gate gave no ruling, so the call is denied: %w", err)
		ruled = ruling{Reason: err.Error()}
	}
	decision := map[string]string{"hookEventName": "PreToolUse", "permissionDecision": "allow"}
	answer := map[string]any{"hookSpecificOutput": decision}
	if !ruled.Allowed {
		decision["permissionDecision"], decision["permissionDecisionReason"] = "deny", ruled.Reason
	}
	return errors.Join(err, json.NewEncoder(stdout).Encode(answer))
}

func ask(ctx context.Context, url string, call io.Reader) (ruling, error) {
	ctx, cancel := context.WithTimeout(ctx, HookTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, io.NopCloser(call))
	if err != nil {
		return ruling{}, err
	}
	// A bare transport follows no redirect and ignores the sandbox's proxy variables.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return ruling{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRulingBytes))
	if err != nil {
		return ruling{}, err
	}
	if response.StatusCode != http.StatusOK {
		return ruling{}, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(body)))
	}
	var ruled ruling
	err = json.Unmarshal(body, &ruled)
	return ruled, err
}
