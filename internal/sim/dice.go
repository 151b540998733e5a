package sim

import (
	"math/rand/v2"
	"sync"
	"time"
)

// Dice is seeded randomness that goroutines may share.
type Dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

// NewDice returns one of a seed's independent streams.
func NewDice(seed, stream uint64) *Dice { return &Dice{source: rand.New(rand.NewPCG(seed, stream))} }

// Below returns a number from 0 to n-1.
func (d *Dice) Below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(n)
}

// Between returns a duration from least to most.
func (d *Dice) Between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Below(int(most-least)+1))
}
