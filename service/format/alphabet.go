package format

import "math"

// charactersOf returns an alphabet's characters in the order of their values,
// which is also byte order, and "" for an unknown name.
func charactersOf(name string) string {
	switch name {
	case "", "decimal":
		return "0123456789"
	case "base32":
		return "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	case "base62":
		return "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	}
	return ""
}

func power(radix, digits int) int64 {
	result := int64(1)
	for range min(digits, 63) {
		result *= int64(radix)
	}
	return result
}

// mostDigits returns the widest counter whose values fit an int64.
func mostDigits(radix int) int { return int(63 / math.Log2(float64(radix))) }

// noValue marks a byte that is no character of an alphabet.
const noValue = math.MaxUint8

// alphabet writes and reads the characters of a counter.
type alphabet struct {
	characters string
	value      [256]uint8
	// next is the character after each, and '0' after the last.
	next [256]byte
}

func newAlphabet(name string) *alphabet {
	a := &alphabet{characters: charactersOf(name)}
	for c := range a.value {
		a.value[c] = noValue
	}
	for i, c := range []byte(a.characters) {
		a.value[c], a.next[c] = uint8(i), a.characters[(i+1)%a.radix()]
	}
	if a.spoken() {
		a.value['O'], a.value['I'], a.value['L'] = 0, 1, 1
		copy(a.value['a':'z'+1], a.value['A':])
	}
	return a
}

func (a *alphabet) radix() int { return len(a.characters) }

// spoken reports whether this is Crockford's alphabet, which is read in either
// case and takes look-alikes for 0 and 1.
func (a *alphabet) spoken() bool { return a.radix() == 32 }

// put writes n over a field of zeros.
func (a *alphabet) put(field []byte, n uint64) {
	// Each case inlines a division by a constant, which is a multiplication.
	switch a.radix() {
	case 10:
		putDigits(field, n, 10, a.characters)
	case 32:
		putDigits(field, n, 32, a.characters)
	default:
		putDigits(field, n, 62, a.characters)
	}
}

func putDigits(field []byte, n, radix uint64, characters string) {
	for at := len(field) - 1; n > 0; at, n = at-1, n/radix {
		field[at] = characters[n%radix]
	}
}

func (a *alphabet) read(field []byte, radix int) (n int64) {
	for _, c := range field {
		n = n*int64(radix) + int64(a.value[c])
	}
	return n
}

// addOne adds one to the character at place in each of the IDs in text.
func (a *alphabet) addOne(text []byte, place, stride int) {
	next := &a.next
	for at := place; uint(at) < uint(len(text)); at += stride {
		c := next[text[at]]
		text[at] = c
		for carry := at - 1; c == '0'; carry-- {
			c = next[text[carry]]
			text[carry] = c
		}
	}
}
