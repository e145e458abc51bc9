package contracts

import (
	"fmt"
	"math"
)

// MicroUSD turns dollars at an edge into the whole micro-dollars that Reins counts in.
func MicroUSD(usd float64) int64 { return int64(math.Round(usd * 1e6)) }

// USD turns micro-dollars into dollars, for an edge.
func USD(microUSD int64) float64 { return float64(microUSD) / 1e6 }

// FormatUSD writes an amount for a person: in cents, or finer when cents would hide it.
func FormatUSD(microUSD int64) string {
	if microUSD < 1e5 && microUSD%1e4 != 0 {
		return fmt.Sprintf("$%.4f", USD(microUSD))
	}
	return fmt.Sprintf("$%.2f", USD(microUSD))
}
