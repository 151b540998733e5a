package format

// luhn is the check character of one template: Luhn's, modulo the alphabet's
// size, over the characters of the date and the counter.
type luhn struct {
	*alphabet
	at int
	// doubled and single are the places that count twice and once. The last is
	// doubled, and so is every second one before it.
	doubled, single []int
	// twice is what a character adds to the sum in a doubled place.
	twice [256]uint8
	// completes is the check character for each sum.
	completes []byte
	// ring is the alphabet twice over.
	ring string
}

// newLuhn returns nil for a template with no {C}.
func newLuhn(parts template, a *alphabet) *luhn {
	l := &luhn{alphabet: a, at: -1, ring: a.characters + a.characters}
	for i := len(parts) - 1; i >= 0; i-- {
		switch p := parts[i]; {
		case p.text == checkPart:
			l.at = p.at
		case !p.fixed():
			for at := p.at + p.width - 1; at >= p.at; at-- {
				if len(l.doubled) == len(l.single) {
					l.doubled = append(l.doubled, at)
				} else {
					l.single = append(l.single, at)
				}
			}
		}
	}
	if l.at < 0 {
		return nil
	}
	radix := a.radix()
	for value, c := range []byte(a.characters) {
		l.twice[c] = uint8(2*value/radix + 2*value%radix)
	}
	l.completes = make([]byte, (len(l.doubled)+len(l.single)+1)*radix)
	for sum := range l.completes {
		l.completes[sum] = a.characters[(radix-sum%radix)%radix]
	}
	return l
}

// seal writes the check character of id.
func (l *luhn) seal(id []byte) {
	sum := 0
	for _, at := range l.doubled {
		sum += int(l.twice[id[at]])
	}
	for _, at := range l.single {
		sum += int(l.value[id[at]])
	}
	id[l.at] = l.completes[sum]
}

// addOne is the alphabet's, and keeps the check characters right. The IDs in
// text must agree from place up, so that each check moves as the first one does.
func (l *luhn) addOne(text []byte, place, stride int) {
	if len(text) == 0 {
		return
	}
	id, old := text[:stride], l.value[text[l.at]]
	l.alphabet.addOne(id, place, stride)
	l.seal(id)
	c, value, toCheck := id[place], &l.value, l.at-place
	steps := int(value[id[l.at]]) - int(old)
	if steps < 0 {
		steps += l.radix()
	}
	moved := l.ring[steps:]
	for at := stride + place; uint(at) < uint(len(text)); at += stride {
		text[at], text[at+toCheck] = c, moved[value[text[at+toCheck]]]
	}
	for carry := place - 1; id[carry+1] == '0'; carry-- {
		for at := stride + carry; at < len(text); at += stride {
			text[at] = id[carry]
		}
	}
}
