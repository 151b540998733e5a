package access

import (
	"crypto/sha256"
	"sync/atomic"
)

// The names of the tokens that have settings of their own.
const (
	AdminName  = "admin"
	ReadName   = "read"
	ClientName = "client"
)

// Tokens is every token that a node knows.
type Tokens struct {
	Admin, Read string
	Clients     []string
	Named       []Token
}

// Token is an entry of the tokens setting.
type Token struct {
	Name string
	// Secrets has more than one while the token is being rotated.
	Secrets []string
	Can     Rights
	Tags    []string
}

// Open returns the rights that need no token: Get until some token has it, and
// Lease until some token has either.
func (t Tokens) Open() Rights {
	var granted Rights
	for _, token := range t.Named {
		granted |= token.Can
	}
	if len(t.Clients) > 0 || granted&Get != 0 {
		return 0
	}
	return (Get | Lease) &^ granted
}

// Digest stands for a secret. Callers are looked up by it, so that the time
// taken tells nothing of the secrets, and does not grow with their number.
type Digest [sha256.Size]byte

// DigestOf returns a secret's digest.
func DigestOf(secret string) Digest {
	var room [128]byte // keeps the copy off the heap
	return sha256.Sum256(append(room[:0], secret...))
}

// Keyring holds the tokens in force.
type Keyring struct{ current atomic.Pointer[callers] }

type callers struct {
	anonymous *Caller
	known     map[Digest]*Caller
}

// NewKeyring returns a keyring that holds tokens.
func NewKeyring(tokens Tokens) *Keyring {
	k := &Keyring{}
	k.Replace(tokens)
	return k
}

// Replace puts other tokens in force, all at once.
func (k *Keyring) Replace(tokens Tokens) {
	known := map[Digest]*Caller{}
	add := func(caller *Caller, secrets ...string) {
		for _, secret := range secrets {
			known[DigestOf(secret)] = caller
		}
	}
	for _, token := range tokens.Named {
		caller := NewCaller(token.Name, token.Can, token.Tags...)
		caller.Label = token.Name
		add(caller, token.Secrets...)
	}
	add(NewCaller(ClientName, Get|Lease, "*"), tokens.Clients...)
	reader := NewCaller(ReadName, Read, "*")
	if client, both := known[DigestOf(tokens.Read)]; both && client.Label == "" {
		reader.rights |= client.rights
	}
	add(reader, tokens.Read)
	add(NewCaller(AdminName, All, "*"), tokens.Admin)
	delete(known, DigestOf(""))
	k.current.Store(&callers{anonymous: NewCaller("", tokens.Open(), "*"), known: known})
}

// Anonymous returns the caller who has no token.
func (k *Keyring) Anonymous() *Caller { return k.current.Load().anonymous }

// Find returns the holder of a secret, or nil.
func (k *Keyring) Find(digest Digest) *Caller { return k.current.Load().known[digest] }

// Caller returns whom to treat the sender of secret as, in a request that needs
// one of rights. A token never gives less than sending none would.
func (k *Keyring) Caller(secret string, rights Rights) *Caller {
	current := k.current.Load()
	if !current.anonymous.Can(rights) {
		if caller, known := current.known[DigestOf(secret)]; known {
			return caller
		}
	}
	return current.anonymous
}
