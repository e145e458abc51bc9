//go:build !linux

package sandbox

import "errors"

func refuseTracing() error { return errors.ErrUnsupported }
