package sim

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/frond-id/frond/problem"
)

// Op names a kind of call to a store.
type Op string

// The calls that a test can count or wait for.
const (
	OpRead   Op = "read"
	OpLock   Op = "lock"
	OpCommit Op = "commit"
	OpMove   Op = "move"
	OpRaise  Op = "raise"
	OpSwap   Op = "swap"
	OpClaim  Op = "claim"
	OpFound  Op = "found"
	OpSave   Op = "save"
	OpProbe  Op = "probe"
	opOther  Op = "other"
)

// Fate is what becomes of one call.
type Fate int

// The fates of a call. After any but the first, the caller gets an error.
const (
	Answered Fate = iota
	// Lost has no effect.
	Lost
	// Unanswered takes effect.
	Unanswered
	// Late takes effect after its caller has given up.
	Late
	fates
	// Refused has no effect, and fails at once.
	Refused
)

var errRefused = errors.New("refused")

// latest is how long after its timeout a late call may take effect.
const latest = 3 * time.Second

// Link is the way from a node to one of its stores.
type Link struct {
	dice    *Dice
	timeout time.Duration // 0 for a disk, which fails at once and for good

	mu          sync.Mutex
	lossPercent int
	delay       time.Duration
	healedAt    time.Time
	traps       map[Op]trap
	calls       map[Op]int
}

type trap struct {
	fate Fate
	then func()
	// lasting keeps it set once it has sprung.
	lasting bool
}

func newLink(dice *Dice, timeout time.Duration) *Link {
	return &Link{dice: dice, timeout: timeout, traps: map[Op]trap{}, calls: map[Op]int{}}
}

// Delay makes each call take d longer.
func (l *Link) Delay(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = d
}

// travel returns how long a call takes. Distinct delays leave the order of events
// to the dice, not the scheduler.
func (l *Link) travel() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.delay + l.dice.Between(100*time.Microsecond, 2*time.Millisecond)
}

// Cut loses every call.
func (l *Link) Cut() { l.Spoil(100) }

// Spoil deals a bad fate to a share of the calls.
func (l *Link) Spoil(percent int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lossPercent = percent
}

// Heal ends Cut and Spoil.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lossPercent > 0 {
		l.lossPercent, l.healedAt = 0, time.Now()
	}
}

// SoundFor reports whether the link has been neither cut nor spoilt for a while.
func (l *Link) SoundFor(d time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lossPercent == 0 && time.Since(l.healedAt) >= d
}

// Trap deals fate to the next op that would have been answered, and runs then,
// unless it is nil, before the caller hears the outcome.
func (l *Link) Trap(op Op, fate Fate, then func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.traps[op] = trap{fate: fate, then: then}
}

// Fail deals fate to every op until Disarm.
func (l *Link) Fail(op Op, fate Fate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.traps[op] = trap{fate: fate, lasting: true}
}

// Disarm removes the traps that have not sprung.
func (l *Link) Disarm() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.traps)
}

// Calls returns how many calls of a kind were made.
func (l *Link) Calls(op Op) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[op]
}

func (l *Link) deal(op Op) trap {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[op]++
	switch {
	case l.lossPercent == 100:
		return trap{fate: Lost}
	case l.lossPercent > 0 && l.dice.Below(100) < l.lossPercent:
		return trap{fate: Lost + Fate(l.dice.Below(int(fates-Lost)))}
	}
	dealt := l.traps[op]
	if !dealt.lasting {
		delete(l.traps, op)
	}
	return dealt
}

func (l *Link) failure() error {
	if l.timeout == 0 {
		return problem.New(problem.Unavailable, "the disk cannot be written").ForOperator()
	}
	return problem.New(problem.Unavailable, "the store does not answer").Because(errors.New("timeout"))
}

// route is one process's use of a link.
type route struct {
	link    *Link
	process *process
}

// direct returns a route that nothing can break.
func direct() route { return route{newLink(NewDice(0, 0), time.Hour), &process{}} }

// call runs effect at the far end of r, holding the store's lock.
func call[T any](ctx context.Context, r route, op Op, store sync.Locker, effect func() T) (result T, err error) {
	began := time.Now()
	apply := func() T {
		store.Lock()
		defer store.Unlock()
		return effect()
	}
	time.Sleep(r.link.travel())
	if err := errors.Join(r.process.proceed(), ctx.Err()); err != nil {
		return result, err
	}

	var answer T
	dealt := r.link.deal(op)
	switch dealt.fate {
	case Answered, Unanswered:
		answer = apply()
	case Late:
		time.AfterFunc(r.link.timeout+r.link.dice.Between(0, latest), func() { apply() })
	}
	if dealt.then != nil {
		dealt.then()
	}
	if dealt.fate != Answered && dealt.fate != Refused {
		select {
		case <-ctx.Done():
		case <-time.After(r.link.timeout):
		}
	}

	if err := r.process.proceed(); err != nil {
		return result, err
	}
	if dealt.fate == Refused {
		return result, problem.New(problem.Unavailable, "the store refuses").Because(errRefused)
	}
	// A process that thaws finds its deadline and its answer both there.
	if dealt.fate != Answered || r.link.timeout > 0 && time.Since(began) > r.link.timeout && r.link.dice.Below(2) == 0 {
		return result, r.link.failure()
	}
	return answer, nil
}

// send is call for an effect without a result.
func send(ctx context.Context, r route, op Op, store sync.Locker, effect func()) error {
	_, err := call(ctx, r, op, store, func() struct{} {
		effect()
		return struct{}{}
	})
	return err
}
