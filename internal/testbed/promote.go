package testbed

import (
	"errors"
	"fmt"
	"slices"
)

// Promote makes the most advanced replica among the servers at addrs the
// primary, points the others at it, and returns its address. A primary that
// still answers is first made read-only, and then follows too.
//
// A semi-synchronous commit is on two servers, so Promote refuses to go on when
// two are out of reach: the last commits might be on those alone.
func Promote(addrs []string, admin Account) (string, error) {
	var replicas, primaries []*member
	var unreachable []error
	for _, addr := range addrs {
		m, err := connectMember(addr, admin)
		if err != nil {
			unreachable = append(unreachable, err)
			continue
		}
		defer m.close()
		status, err := m.replicaStatus()
		switch {
		case err != nil:
			return "", err
		case len(status) == 0:
			primaries = append(primaries, m)
		default:
			replicas = append(replicas, m)
		}
	}
	switch {
	case len(unreachable) > 1:
		return "", fmt.Errorf("more than one server is out of reach: %w", errors.Join(unreachable...))
	case len(primaries) > 1:
		return "", fmt.Errorf("neither %s nor %s is a replica: rebuild the stale one first", primaries[0].addr, primaries[1].addr)
	case len(replicas) == 0:
		return "", errors.Join(append(unreachable, errors.New("no replica to promote"))...)
	}

	for _, primary := range primaries {
		if err := errors.Join(primary.stopWrites(), replicas[0].catchUpWith(primary)); err != nil {
			return "", err
		}
	}
	best, err := mostAdvanced(replicas)
	if err != nil {
		return "", err
	}
	// The others attach first, so that the first commit finds a replica to
	// acknowledge it.
	for _, m := range slices.Concat(replicas, primaries) {
		if m != best {
			if err := m.follow(best.addr); err != nil {
				return "", err
			}
		}
	}
	return best.addr, best.lead()
}

// mostAdvanced ends replication, lets each replica apply what it has received,
// and returns one that has all that the others have.
func mostAdvanced(replicas []*member) (*member, error) {
	var best *member
	for _, m := range replicas {
		if err := m.stopReceiving(); err != nil {
			return nil, err
		}
		status, err := m.replicaStatus()
		if err != nil {
			return nil, err
		}
		if err := m.awaitApplied(status[m.pick("Retrieved_Gtid_Set", "Gtid_IO_Pos")]); err != nil {
			return nil, err
		}
		if best == nil {
			best = m
			continue
		}
		gtids, err := m.executed()
		if err != nil {
			return nil, err
		}
		has, err := best.has(gtids)
		if err != nil {
			return nil, err
		}
		if !has {
			best = m
		}
	}
	return best, nil
}
