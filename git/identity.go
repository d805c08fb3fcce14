package git

import (
	"path"
	"slices"
	"strings"
)

const (
	azureHost        = "dev.azure.com"
	bitbucketSSHPort = "7999"
)

// bitbucketPrefixes are Bitbucket Data Center's. With any context path, another host's subgroup could pass for one.
var bitbucketPrefixes = []string{"scm", "bitbucket/scm", "stash/scm"}

// hosted maps the names of public services, all of which ignore case in paths, to their main one.
var hosted = map[string]string{
	"github.com": "github.com", "www.github.com": "github.com", "ssh.github.com": "github.com",
	"gitlab.com": "gitlab.com", "altssh.gitlab.com": "gitlab.com",
	"bitbucket.org": "bitbucket.org", "altssh.bitbucket.org": "bitbucket.org",
	"codeberg.org": "codeberg.org",
	azureHost:      azureHost, "ssh.dev.azure.com": azureHost, "vs-ssh.visualstudio.com": azureHost,
}

// Identity returns the same string for every spelling of one repository, such as
// "example.com/team/config". A port that is not the default is part of it: two ports
// may be two servers.
func (u URL) Identity() string {
	clean := strings.TrimSuffix(strings.TrimSuffix(path.Clean("/"+u.path), ".git"), "/")
	if u.scheme == schemeFile {
		return "file://" + clean
	}
	parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(clean, "/"), "~/"), "/")
	u.host = strings.TrimSuffix(u.host, ".")
	if u.port == defaultPorts[u.scheme] {
		u.port = ""
	}

	ignoresCase := true
	organization, isLegacyAzure := strings.CutSuffix(u.host, ".visualstudio.com")
	switch service := hosted[u.host]; {
	case service == azureHost:
		u.host, parts = service, azurePath(parts)
	case service != "":
		u.host, u.port = service, ""
	case isLegacyAzure:
		if strings.EqualFold(parts[0], "DefaultCollection") {
			parts = parts[1:]
		}
		u.host, parts = azureHost, azurePath(append([]string{organization}, parts...))
	case len(parts) >= 3 && slices.Contains(bitbucketPrefixes, path.Join(parts[:len(parts)-2]...)):
		parts = parts[len(parts)-2:]
	case u.scheme == schemeSSH && u.port == bitbucketSSHPort:
		u.port = ""
	default:
		ignoresCase = false
	}
	identity := u.authority() + "/" + strings.Join(parts, "/")
	if ignoresCase {
		return strings.ToLower(identity)
	}
	return identity
}

// azurePath reduces Azure DevOps's forms to organization, project and repository.
func azurePath(parts []string) []string {
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "%20", " ") // It escapes spaces in scp form too.
	}
	marker := slices.Index(parts, "_git")
	switch {
	case marker < 0 && parts[0] == "v3":
		return parts[1:]
	case marker == 1 && len(parts) == 3: // a repository named as its project may leave the project out
		return []string{parts[0], parts[2], parts[2]}
	case marker > 0:
		return slices.Delete(parts, marker, marker+1)
	}
	return parts
}
