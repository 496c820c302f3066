"""Services that ordinary software calls on a timer. A small network cannot show that by itself.

Only domains where nobody else can put content belong here: no storage, chat or hosting.
"""

KNOWN_DOMAINS = frozenset(
    """
    microsoft.com windows.com windowsupdate.com msftconnecttest.com msftncsi.com msedge.net
    microsoftonline.com office.net msn.com bing.com skype.com xboxlive.com
    apple.com apple-dns.net aaplimg.com mzstatic.com
    gstatic.com gvt1.com gvt2.com googlevideo.com googlesyndication.com doubleclick.net android.com
    mozilla.com mozilla.net mozilla.org firefox.com
    ubuntu.com canonical.com snapcraft.io debian.org fedoraproject.org redhat.com centos.org
    archlinux.org opensuse.org gnome.org ntp.org
    digicert.com lencr.org letsencrypt.org pki.goog sectigo.com globalsign.com usertrust.com
    entrust.net verisign.com amazontrust.com
    mcafee.com sophosxl.net sophos.com trendmicro.com avast.com eset.com kaspersky.com
    bitdefender.net symantec.com cloudsink.net sentinelone.net e5.sk
    spamhaus.org spamhaus.net surbl.org uribl.com senderbase.org cymru.com
    akadns.net akam.net
    """.split()  # noqa: SIM905
)
PUBLIC_RESOLVERS = (
    *("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "149.112.112.112"),
    *("208.67.222.222", "208.67.220.220", "168.63.129.16", "169.254.169.253"),
    *("2001:4860:4860::8888", "2001:4860:4860::8844", "2606:4700:4700::1111", "2620:fe::fe"),
)
