//! Vendors' tokens.

use crate::term::mask::secret::Kind::{Secret, Token as TOKEN};
use crate::term::mask::shapes::{Pattern, Token};

const fn token(prefixes: &'static str, least: usize, signs: &'static str, example: &'static str) -> Token {
    Token { prefixes, least, signs, example }
}

/// The tokens of `pairtty web` and `pairtty mcp --listen`, which are masked even where nothing else is.
pub static OURS: Pattern =
    Pattern::new("pairtty_web_|pairtty_mcp_", TOKEN, "(pairtty_(?:web|mcp)_[0-9a-f]+)", "#«pairtty_web_{32x}»");

/// Those that are known by their start.
#[rustfmt::skip]
pub static TOKENS: &[Token] = &[
    token("ops_eyJ", 40, "_-+/=", "ops_eyJ{200}"),                                  // 1Password
    token("A3-", 30, "-", "A3-{6U}-{11U}-{5U}-{5U}-{5U}"),                          // 1Password
    token("p8e-", 30, "_-", "p8e-{32}"),                                            // Adobe
    token("AGE-SECRET-KEY-1", 20, "", "AGE-SECRET-KEY-1{58U}"),                     // age
    token("LTAI", 16, "", "LTAI{20}"),                                              // Alibaba Cloud
    token("sk-ant-|sk-proj-|sk-svcacct-|sk-admin-|sk-or-|sk-lf-", 16, "_-", "sk-ant-api03-{90}"), // Anthropic, OpenAI and others
    token("sk-", 20, "", "sk-{48}"),
    token("AKCp|cmVmdGtu", 50, "", "AKCp{69}"),                                     // Artifactory
    token("ATATT|ATCTT|ATBB|BBDC-", 24, "_-=+/", "ATATT3{180}={8U}"),               // Atlassian
    token("AKIA|ASIA", 16, "", "AKIA{16U}"),                                        // AWS
    token("ABSK|bedrock-api-key-|IQoJb3JpZ2lu|FwoGZXIvYXdz", 60, "+/=", "ABSK{120}="), // AWS
    token("xkeysib-|xsmtpsib-", 60, "-", "xkeysib-{64x}-{16}"),                     // Brevo
    token("bkua_|bkct_", 30, "_.", "bkua_{40x}"),                                   // Buildkite
    token("CCIPAT_|CCIPRJ_", 40, "_", "CCIPAT_{22}_{40x}"),                         // CircleCI
    token("CLOJARS_", 40, "", "CLOJARS_{60x}"),                                     // Clojars
    token("cfut_|cfat_|cfk_|v1.0-", 40, "-", "cfut_{48}"),                          // Cloudflare
    token("CFPAT-", 40, "_-", "CFPAT-{43}"),                                        // Contentful
    token("cio", 32, "", "cio{32}"),                                                // crates.io
    token("dapi|dose", 32, "-", "dapi{32x}-2"),                                     // Databricks
    token("dop_v1_|doo_v1_|dor_v1_", 32, "", "doo_v1_{64x}"),                       // DigitalOcean
    token("dckr_pat_|dckr_oat_|SWMTKN-1-|SWMKEY-1-", 20, "_-+/", "dckr_pat_{27}"),  // Docker
    token("dp.pt.|dp.st.|dp.ct.|dp.sa.", 40, "._-", "dp.st.prd.{43}"),              // Doppler
    token("sl.", 100, "._-", "sl.{140}"),                                           // Dropbox
    token("dt0c01.|dt0s", 60, ".", "dt0c01.{24U}.{64U}"),                           // Dynatrace
    token("EZAK|EZTK", 50, "", "EZAK{54}"),                                         // EasyPost
    token("EAA", 90, "", "EAA{120}"),                                               // Facebook
    token("figd_", 30, "_-", "figd_{40}"),                                          // Figma
    token("fo1_|fm2_|fm1r_", 40, "_-+/=", "fo1_{43}"),                              // Fly.io
    token("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", 20, "_", "ghp_{36}"),             // GitHub
    token("glpat-|gldt-|glptt-|glrt-|glcbt-|glft-|glimt-|glagent-|gloas-|glsoat-|glffct-|GR1348941", 20, "_-.", "gldt-{20}"), // GitLab
    token("AIza|GOCSPX-|ya29.|1//0", 26, "_-.", "AIza{35}"),                        // Google
    token("glc_|glsa_|eyJrIjoi", 32, "_+/=", "glsa_{32}_{8x}"),                     // Grafana
    token("gsk_", 40, "", "gsk_{52}"),                                              // Groq
    token("HRKU-", 30, "_-", "HRKU-{60}"),                                          // Heroku
    token("pat-na1-|pat-eu1-", 30, "-", "pat-na1-{8x}-{4x}-{4x}-{4x}-{12x}"),       // HubSpot
    token("hf_|api_org_", 30, "", "hf_{34}"),                                       // Hugging Face
    token("K10", 60, ":", "K10{64x}::server:{32x}"),                                // k3s
    token("lsv2_pt_|lsv2_sk_", 30, "_", "lsv2_pt_{32x}_{10x}"),                     // LangSmith
    token("lin_api_|lin_oauth_", 30, "", "lin_api_{40}"),                           // Linear
    token("key-", 32, "", "key-{32x}"),                                             // Mailgun
    token("sk.eyJ", 40, "._-", "sk.eyJ{60}.{22}"),                                  // Mapbox
    token("nfp_", 30, "", "nfp_{36}"),                                              // Netlify
    token("NRAK-|NRII-|NRAA-", 24, "_-", "NRAK-{27U}"),                             // New Relic
    token("ntn_|secret_", 43, "", "ntn_{46}"),                                      // Notion
    token("npm_", 30, "", "npm_{36}"),                                              // npm
    token("oy2", 43, "", "oy2{43}"),                                                // NuGet
    token("nvapi-", 50, "_-", "nvapi-{64}"),                                        // NVIDIA
    token("sha256~", 40, "_-", "sha256~{43}"),                                      // OpenShift
    token("pplx-", 40, "", "pplx-{48}"),                                            // Perplexity
    token("pcsk_", 50, "_", "pcsk_{6}_{63}"),                                       // Pinecone
    token("pscale_tkn_|pscale_pw_|pscale_oauth_", 30, "_-.", "pscale_pw_{43}"),     // PlanetScale
    token("phx_", 40, "", "phx_{47}"),                                              // PostHog
    token("PMAK-", 50, "-", "PMAK-{24x}-{34x}"),                                    // Postman
    token("pnu_|pnb_", 36, "", "pnu_{36}"),                                         // Prefect
    token("pul-", 40, "", "pul-{40x}"),                                             // Pulumi
    token("pypi-Ag", 30, "_-", "pypi-Ag{150}"),                                     // PyPI
    token("rnd_", 24, "", "rnd_{28}"),                                              // Render
    token("r8_", 30, "", "r8_{37}"),                                                // Replicate
    token("re_", 30, "_", "re_{8}_{24}"),                                           // Resend
    token("rubygems_", 40, "", "rubygems_{48x}"),                                   // RubyGems
    token("SG.", 40, "._-", "SG.{22}.{43}"),                                        // SendGrid
    token("sntrys_|sntryu_", 50, "_+/=", "sntryu_{64x}"),                           // Sentry
    token("shpat_|shpca_|shppa_|shpss_|shippo_live_|shippo_test_", 32, "", "shpat_{32x}"), // Shopify, Shippo
    token("xoxa-|xoxb-|xoxc-|xoxe-|xoxp-|xoxr-|xoxs-|xoxe.|xapp-", 10, "-", "xoxb-{12x}-{24}"), // Slack
    token("sqp_|squ_|sqa_", 40, "", "squ_{40x}"),                                   // SonarQube
    token("sgp_", 40, "_", "sgp_{16x}_{40x}"),                                      // Sourcegraph
    token("sq0atp-|sq0csp-", 22, "_-", "sq0atp-{22}"),                              // Square
    token("sk_live_|sk_test_|rk_live_|rk_test_|whsec_", 16, "+/=", "sk_live_{24}"), // Stripe
    token("sbp_|sb_secret_", 22, "_-", "sbp_{40x}"),                                // Supabase
    token("tskey-", 20, "-", "tskey-auth-{12}-{32}"),                               // Tailscale
    token("hvs.|hvb.|hvr.", 20, "_-", "hvs.{90}"),                                  // Vault
    token("vcp_|vck_|vercel_blob_rw_", 24, "_", "vcp_{56}"),                        // Vercel
    token("xai-", 60, "", "xai-{80}"),                                              // xAI
];

/// Those that are known by more than that.
#[rustfmt::skip]
pub static SHAPES: [Pattern; 14] = [
    Pattern::new("eyj", TOKEN, r"\b(eyJ[\w-]{8,}\.(?:eyJ[\w-]{4,}\.[\w-]*|[\w-]*\.[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}))", "got «eyJ{17}.eyJ{30}.{43}»"),
    Pattern::new("q~", Secret, r"(?:^|[^\w~.-])([\w~.-]{3}\dQ~[\w~.-]{31,34})", "Azure's «abc8Q~{34}»"),
    Pattern::new("jqqj99|azdo|+ast|+asb|+aeh|+acr|azca|acdb|azfu", Secret,
        r"([A-Za-z0-9+/_-]{33,}(?:JQQJ99|AZDO|\+ASt|\+ASb|\+AEh|\+ACR|AzCa|ACDb|AzFu)[A-Za-z0-9+/_-]{4,}=*)", "Azure's «{76}+ASt{6}==»"),
    Pattern::new(".atlasv1.", TOKEN, r"(\w{14}\.atlasv1\.[\w=-]{40,})", "Terraform's «{14}.atlasv1.{67}»"),
    Pattern::new(".g|.y|.x", TOKEN, r"\b([MNO][\w-]{23,27}\.[GXY][\w-]{5}\.[\w-]{27,})", "Discord's «MT{24}.G{5}.{38}»"),
    Pattern::new("akia|asia", Secret, r"\bA[KS]IA[A-Z0-9]{16}[,:\s]\s*([A-Za-z0-9+/]{40})(?:$|[^\w+/])", "«AKIA{16U}»,«{40}»"),
    Pattern::new(":aa", TOKEN, r"(\d{8,10}:AA[\w-]{32,})", "Telegram's /bot«123456789:AA{33}»/getMe"),
    Pattern::new("-us", TOKEN, r"\b([0-9a-f]{32}-us\d\d?)\b", "Mailchimp's «{32x}-us12»"),
    Pattern::new(":apa91b", TOKEN, r"([\w-]{11,}:APA91b[\w-]{100,})", "Firebase's «{11}:APA91b{134}»"),
    Pattern::new(" pat|=pat|\"pat", TOKEN, r"\b(pat[A-Za-z0-9]{14}\.[0-9a-f]{64})", "Airtable's «pat{14}.{64x}»"),
    Pattern::new("/services/t|/workflows/t|/triggers/t", TOKEN, r"/(?:services|workflows|triggers)/(T[A-Z0-9]{8,}/\w{8,}/[\w/]{20,})", "https://hooks.slack.com/services/«T{8U}/B{8U}/{24}»"),
    Pattern::new("/api/webhooks/", TOKEN, r"/api/webhooks/\d+/([\w-]{40,})", "https://discord.com/api/webhooks/1234/«{68}»"),
    Pattern::new("/incomingwebhook/", TOKEN, r"/IncomingWebhook/([0-9a-f]{32}/[\w/-]+)", "https://example.com/IncomingWebhook/«{32x}/{36x}»"),
    // The base64 of a private key in PEM.
    Pattern::new("ls0tls1crudjti", Secret,
        r"(LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBS|FTkNSWVBURUQg|EU0EgUFJJVkFU)[A-Za-z0-9+/]*=*)",
        "«LS0tLS1CRUdJTiBQUklWQVRF{200}»"),
];
