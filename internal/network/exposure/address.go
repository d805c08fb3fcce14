package exposure

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/api/network/v1alpha1"
)

// block is a run of addresses of one family, first to last.
type block struct {
	first, last netip.Addr
	// cidr is unset for a range. Backends treat the ends of a CIDR specially, so the spelling matters.
	cidr netip.Prefix
}

// blocks are the addresses of a class.
type blocks []block

func parseBlocks(texts []v1alpha1.AddressBlock) (blocks, error) {
	parsed := make(blocks, len(texts))
	for i, text := range texts {
		var err error
		if parsed[i], err = parseBlock(string(text)); err != nil {
			return nil, fmt.Errorf("spec.addresses[%d] %q: %w", i, text, err)
		}
	}
	return parsed, nil
}

// parseBlock accepts exactly what the CRD admits.
func parseBlock(text string) (block, error) {
	if strings.Contains(text, ":") && strings.Contains(text, ".") {
		return block{}, errors.New("it mixes IPv4 and IPv6")
	}
	if from, to, isRange := strings.Cut(text, "-"); isRange {
		return parseRange(strings.Trim(from, " "), strings.Trim(to, " "))
	}
	if strings.Contains(text, "/") {
		return parseCIDR(text)
	}
	addr, err := parseAddr(text)
	if err != nil {
		return block{}, err
	}
	return block{first: addr, last: addr, cidr: netip.PrefixFrom(addr, addr.BitLen())}, nil
}

func parseRange(from, to string) (block, error) {
	first, err := parseAddr(from)
	if err != nil {
		return block{}, err
	}
	last, err := parseAddr(to)
	if err != nil {
		return block{}, err
	}
	if last.Less(first) {
		return block{}, errors.New("the range ends before it starts")
	}
	return block{first: first, last: last}, nil
}

func parseCIDR(text string) (block, error) {
	cidr, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return block{}, err
	case cidr.Addr().Is4In6():
		return block{}, errors.New("write an IPv4 CIDR in its own notation")
	case cidr != cidr.Masked():
		return block{}, fmt.Errorf("a CIDR must start at its first address, as %s does", cidr.Masked())
	}
	bytes := cidr.Addr().AsSlice()
	for bit := cidr.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return block{first: cidr.Addr(), last: last, cidr: cidr}, nil
}

func parseAddr(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if err == nil && (addr.Zone() != "" || addr.Is4In6()) {
		err = fmt.Errorf("%q is not a plain IPv4 or IPv6 address", text)
	}
	return addr, err
}

// String spells the block as MetalLB reads it.
func (b block) String() string {
	if b.cidr.IsValid() {
		return b.cidr.String()
	}
	return b.first.String() + "-" + b.last.String()
}

// overlaps needs no check of the family, since every IPv4 address sorts before every IPv6 one.
func (b block) overlaps(other block) bool {
	return b.first.Compare(other.last) <= 0 && other.first.Compare(b.last) <= 0
}

func (bs blocks) contains(addr netip.Addr) bool {
	return slices.ContainsFunc(bs, block{first: addr, last: addr}.overlaps)
}

func (bs blocks) containsAny(addrs []netip.Addr) bool { return slices.ContainsFunc(addrs, bs.contains) }

// overlap returns the first block that shares an address with others.
func (bs blocks) overlap(others blocks) (block, bool) {
	for _, b := range bs {
		if slices.ContainsFunc(others, b.overlaps) {
			return b, true
		}
	}
	return block{}, false
}

// parseAddrs reads the addresses of a Service, and skips what is not one.
func parseAddrs(texts []string) []netip.Addr {
	var addrs []netip.Addr
	for _, text := range texts {
		if addr, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
