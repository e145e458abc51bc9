//go:build !faults

package fault

// Point marks a place where a fault can be injected.
func Point(string) {}
