"""The flags with which the client still takes a program for read-only, found by trying each one on it.

An entry lists the flags that stand alone, then after | those that take a value. A word that starts with - holds
one-letter flags; any other is a long flag.
"""

FLAGS = {
    "grep": (
        "-abchilnoqrsuvwxzEFGHILPRTUVZ basic-regexp binary byte-offset count dereference-recursive "
        "extended-regexp files-with-matches files-without-match fixed-strings help ignore-case initial-tab "
        "invert-match line-buffered line-number line-regexp no-filename no-group-separator no-ignore-case "
        "no-messages null null-data only-matching perl-regexp quiet recursive silent text version with-filename "
        "word-regexp | -defmABCD after-context before-context binary-files color colour context devices "
        "directories exclude exclude-dir exclude-from file group-separator include label max-count regexp"
    ),
    "rg": (
        "-achilnoquvwFHLS column count files-with-matches files-without-match fixed-strings follow heading hidden "
        "ignore-case invert-match json line-number no-heading no-ignore only-matching quiet smart-case stats "
        "type-list version word-regexp | -defgmtABCT after-context before-context color context glob max-count "
        "max-depth regexp type type-not"
    ),
    "fd": (
        "-aghipqsFHILV01 absolute-path full-path glob hidden no-ignore | -cdejotES exclude extension max-depth type"
    ),
    "sort": (
        "-bcdfghimnrsuzCMRV check dictionary-order general-numeric-sort help human-numeric-sort ignore-case "
        "ignore-leading-blanks ignore-nonprinting merge month-sort numeric-sort random-sort reverse stable unique "
        "version version-sort zero-terminated | -ktS batch-size buffer-size field-separator key parallel sort"
    ),
    "tree": "-acdfghilnpqrstuvxACDFJNQSUX dirsfirst du gitignore noreport prune | -HILPT charset filelimit",
    "file": (
        "-bchiklnprsvL0 apple brief dereference help keep-going list mime mime-encoding mime-type no-buffer "
        "no-dereference preserve-date print0 raw special-files version | -F exclude exclude-quiet separator"
    ),
    "date": "-uIR debug help rfc-email universal utc version | -dr date reference rfc-3339",
    "hostname": "-adfhisvAIV alias all-fqdns all-ip-addresses domain fqdn help ip-address long short version |",
    "ps": "-acdefjlmwyAFHLNTV help | -gnpqstuCGU",
    "pgrep": (
        "-acfilnovwxLV count exact full help ignore-case inverse lightweight list-full list-name logpidfile "
        "newest oldest version | -dgrstuFGOPU delimiter euid group ns nslist older parent pgroup pidfile "
        "runstates session terminal uid"
    ),
    "lsof": "-abghilnorstvxCEFHKLNOPQRSTUVX | -cdekpuA",
    "netstat": "-agilmnrsvL | -fI",
    "ss": (
        "-abdehilmnopstuwxzEHMOSVZ0 all bpf cgroup context contexts dccp events extended help inet-sockopt info "
        "ipv4 ipv6 listening memory mptcp no-header numeric oneline options packet processes raw sctp summary tcp "
        "tipc tipcinfo tos udp unix version vsock | -fA family query socket"
    ),
    "base64": "-dhD decode help ignore-garbage version | -biw wrap",
    "sha256sum": "-bctwz binary check help ignore-missing quiet status strict tag text version warn zero |",
    "man": "-adfhkw all apropos whatis | -sS",
    "tput": "-xV | -T",
    "git status": (
        "-bsv ahead-behind branch column ignored long no-renames porcelain short verbose | -uM find-renames "
        "ignore-submodules untracked-files"
    ),
    "git log": (
        "-ps abbrev-commit all ancestry-path branches cherry-pick color date-order decorate first-parent follow "
        "full-history graph left-right merges name-only name-status no-color no-decorate no-ext-diff no-merges "
        "no-patch numstat oneline patch remotes reverse shortstat source stat tags topo-order | -nGS after author "
        "before committer date diff-filter grep max-count since skip until format pretty"
    ),
    "git diff": (
        "-lpsuBCDMR binary cached check color color-words dirstat exit-code find-copies-harder find-renames "
        "full-index histogram ignore-all-space ignore-blank-lines ignore-space-change minimal name-only "
        "name-status no-color no-ext-diff no-index no-renames numstat patch-with-stat patience pickaxe-all quiet "
        "shortstat staged stat summary word-diff | -GOS abbrev diff-filter relative"
    ),
    "git show": (
        "-mps abbrev-commit color color-words decorate first-parent graph name-only name-status no-color "
        "no-decorate no-ext-diff no-patch numstat oneline patch quiet raw shortstat stat word-diff | date "
        "diff-filter format pretty"
    ),
    "git blame": (
        "-eflnpstwCM incremental line-porcelain porcelain root score-debug show-email show-name show-number "
        "show-stats | -L abbrev ignore-rev ignore-revs-file"
    ),
    "git branch": (
        "-ailrv all color column ignore-case list merged no-merged remotes show-current verbose | contains "
        "no-contains points-at sort format"
    ),
    "git tag": (
        "-il column ignore-case list no-column | -n contains merged no-contains no-merged points-at sort format"
    ),
    "git remote": "-v verbose |",
    "git stash list": "all branches decorate graph no-decorate oneline remotes tags | -n date max-count",
    "git stash show": (
        "-ps color name-only name-status no-color no-ext-diff no-patch numstat patch shortstat stat word-diff | "
        "abbrev diff-filter"
    ),
    "git config --get": (
        "-z bool bool-or-int expiry-date global int local name-only null path show-origin show-scope system "
        "worktree | default type"
    ),
    "git rev-parse": (
        "abbrev-ref absolute-git-dir git-common-dir git-dir is-bare-repository is-inside-work-tree show-cdup "
        "show-prefix show-toplevel symbolic symbolic-full-name verify | short"
    ),
    "git rev-list": (
        "abbrev-commit all ancestry-path branches count first-parent full-history graph merges no-max-parents "
        "no-merges no-min-parents oneline remotes reverse source sparse tags | -n abbrev after author before "
        "committer grep max-age max-count max-parents min-age min-parents since skip until"
    ),
    "git ls-files": (
        "-cdfikmostuvz cached debug deleted directory eol error-unmatch exclude-standard full-name ignored killed "
        "modified others recurse-submodules stage unmerged | -xX abbrev exclude exclude-from "
        "exclude-per-directory"
    ),
    "git cat-file": "-epst batch-check |",
    "git describe": "always broken contains dirty exact-match long tags | abbrev candidates exclude match",
    "git shortlog": (
        "-cens all branches committer email no-merges numbered remotes summary tags | after author before group "
        "since until format"
    ),
    "git reflog": (
        "all branches decorate graph no-decorate oneline remotes tags | -n after author before committer date "
        "grep max-count since until"
    ),
    "git grep": (
        "-chilnoqvwEFGHLP and basic-regexp break cached color count extended-regexp files-with-matches "
        "files-without-match fixed-strings full-name heading ignore-case invert-match line-number no-index not "
        "only-matching or perl-regexp quiet recurse-submodules untracked word-regexp | -eABC after-context "
        "before-context context max-depth threads"
    ),
    "git merge-base": "all fork-point independent is-ancestor octopus |",
    "git worktree list": "-v porcelain verbose | expire",
    "git for-each-ref": "| contains count merged no-contains no-merged points-at sort format",
    "docker logs": "-ft details follow timestamps | -n since tail until",
    "docker inspect": "-s size | -f format type",
}
