package git

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeys is what a known_hosts file says about one host. The knownhosts package
// reads only from disk, and does not tell which algorithms to ask for.
type hostKeys struct {
	host                       string
	keys, authorities, revoked []ssh.PublicKey
}

// knownHosts returns the Secret's own list or, as Argo CD's Secrets have none, the daemon's.
func (s secretData) knownHosts() ([]byte, error) {
	if name, list := s.pem("known_hosts"); name != "" {
		return list, nil
	}
	list, err := os.ReadFile(cmp.Or(os.Getenv("SSH_KNOWN_HOSTS"), "/etc/ssh/ssh_known_hosts"))
	if err != nil {
		return nil, errors.New(`the Secret has no "known_hosts", and host keys are always verified: add the output of ssh-keyscan`)
	}
	return list, nil
}

func parseKnownHosts(list []byte, address string) (*hostKeys, error) {
	known := &hostKeys{host: knownhosts.Normalize(address)}
	hint := "add the output of ssh-keyscan"
	for i, line := range bytes.Split(list, []byte("\n")) {
		fields := bytes.Fields(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		// The parser takes a comment of several words for an error.
		width := 3
		if fields[0][0] == '@' {
			width++
		}
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts(bytes.Join(fields[:min(width, len(fields))], []byte(" ")))
		switch {
		case err != nil: // As OpenSSH does, pass over it: it may be another host's.
			hint = fmt.Sprintf("line %d is malformed", i+1)
		case marker == "revoked":
			known.revoked = append(known.revoked, key)
		case !matchesHost(patterns, known.host):
		case marker == "cert-authority":
			known.authorities = append(known.authorities, key)
		case marker == "":
			known.keys = append(known.keys, key)
		}
	}
	if len(known.keys)+len(known.authorities) == 0 {
		return nil, fmt.Errorf(`"known_hosts" has no key for %s: %s`, known.host, hint)
	}
	return known, nil
}

var literalBrackets = strings.NewReplacer("[", `\[`, "]", `\]`)

func matchesHost(patterns []string, host string) bool {
	matched := false
	for _, pattern := range patterns {
		if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
			matched = matched || matchesHashed(hashed, host)
			continue
		}
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		if ok, _ := path.Match(literalBrackets.Replace(pattern), host); ok {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesHashed(hashed, host string) bool {
	encodedSalt, want, _ := strings.Cut(hashed, "|")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return false
	}
	mac := hmac.New(newSHA1, salt)
	mac.Write([]byte(host))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == want
}

// algorithms makes the server present a key that can be checked, whichever others it has.
func (k *hostKeys) algorithms() []string {
	var names []string
	if len(k.authorities) > 0 {
		names = []string{
			ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01,
			ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		}
	}
	for _, key := range k.keys {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		names = append(names, key.Type())
	}
	return names
}

func (k *hostKeys) verify(address string, remote net.Addr, key ssh.PublicKey) error {
	checker := ssh.CertChecker{
		IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return k.trusts(k.authorities, authority) },
		IsRevoked:       func(c *ssh.Certificate) bool { return hasKey(k.revoked, c.Key) },
		HostKeyFallback: func(string, net.Addr, ssh.PublicKey) error {
			if k.trusts(k.keys, key) {
				return nil
			}
			return fmt.Errorf(`the host key of %s, %s, is revoked or is not the one in "known_hosts"`, k.host, ssh.FingerprintSHA256(key))
		},
	}
	return checker.CheckHostKey(address, remote, key)
}

func (k *hostKeys) trusts(listed []ssh.PublicKey, key ssh.PublicKey) bool {
	return hasKey(listed, key) && !hasKey(k.revoked, key)
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}
