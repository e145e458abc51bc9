// Package problem holds the errors that are meant for a caller. Each gives its cause and its cure.
package problem

import (
	"errors"
	"fmt"
)

// Kind says what a caller can do about a problem. Each protocol has its own code for each kind.
type Kind int

const (
	// Internal is any error that is no problem of this package: a fault in Reins or its machine.
	Internal Kind = iota
	// Invalid is bad usage or settings.
	Invalid
	// NotFound is an unknown name or ID.
	NotFound
	// Conflict is a request that the present state does not allow.
	Conflict
	// Unauthenticated is a missing or unknown token.
	Unauthenticated
	// Denied is a request that the principal may not make.
	Denied
	// Busy means that nothing was done, and that the request can be repeated later.
	Busy
	// Unavailable means that a command may or may not have been committed. Repeat it with the same key.
	Unavailable
)

type problem struct {
	error
	kind Kind
}

func (p *problem) Unwrap() error { return p.error }

// Errorf returns a problem of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &problem{error: fmt.Errorf(format, args...), kind: k}
}

// KindOf returns the kind of the first problem in err's chain.
func KindOf(err error) Kind {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.kind
	}
	return Internal
}
