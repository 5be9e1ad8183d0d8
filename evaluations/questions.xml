<?xml version="1.0" encoding="UTF-8"?>
<!-- Over the built-in sample, whose clock stands still. Model-written. docs/evaluation.md has the format. -->
<evaluation>
  <qa_pair>
    <question>What is the primary CVSS base score of CVE-2021-45105? Give the number.</question>
    <answer>5.9</answer>
    <call tool="nvd_get_cve_summary" finds="/data/primaryCvss/score">{"cveId": "CVE-2021-45105"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which weakness is CVE-2014-0160 classed as? Give the CWE id.</question>
    <answer>CWE-125</answer>
    <call tool="nvd_get_cve_summary" finds="/data/cwes/0">{"cveId": "CVE-2014-0160"}</call>
  </qa_pair>
  <qa_pair>
    <question>By what date did CISA require federal agencies to fix CVE-2021-44228? Give YYYY-MM-DD.</question>
    <answer>2021-12-24</answer>
    <call tool="nvd_get_cve" finds="/data/kev/dueDate">{"cveId": "CVE-2021-44228", "fields": ["kev"]}</call>
  </qa_pair>
  <qa_pair>
    <question>What is the analysis status of CVE-2026-76884? Give the status alone.</question>
    <answer>Received</answer>
    <call tool="nvd_get_cve" finds="/data/vulnStatus">{"cveId": "CVE-2026-76884"}</call>
  </qa_pair>
  <qa_pair>
    <question>Of CVE-2014-0160, CVE-2021-99999 and CVE-2024-3094, which one does the server have no record of? Give its id.</question>
    <answer>CVE-2021-99999</answer>
    <call tool="nvd_get_cves" finds="/uncheckedIds/0">{"cveIds": ["CVE-2014-0160", "CVE-2021-99999", "CVE-2024-3094"], "metaOnly": true}</call>
  </qa_pair>
  <qa_pair>
    <question>When was CVE-2021-45046 added to the catalog of known exploited vulnerabilities? Give YYYY-MM-DD.</question>
    <answer>2023-05-01</answer>
    <call tool="nvd_get_cves" finds="/items/0/kevDateAdded">{"cveIds": ["CVE-2021-45046"]}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CVE is classed as embedded malicious code, CWE-506? Give its id.</question>
    <answer>CVE-2024-3094</answer>
    <call tool="nvd_search_cves" finds="/items/0/id">{"cweId": "CWE-506"}</call>
  </qa_pair>
  <qa_pair>
    <question>Find the vulnerability in nginx's resolver. Which weakness is it classed as? Give the CWE id.</question>
    <answer>CWE-193</answer>
    <call tool="nvd_search_cves" finds="/items/0/id">{"keyword": "nginx resolver", "fields": ["id"]}</call>
    <call tool="nvd_get_cve_summary" finds="/data/cwes/0">{"cveId": "$FOUND"}</call>
  </qa_pair>
  <qa_pair>
    <question>How many of the CVEs in the database are known to be exploited? Give the number.</question>
    <answer>22</answer>
    <call tool="nvd_search_cves" finds="/pagination/totalResults">{"kev": {"only": true}, "metaOnly": true}</call>
  </qa_pair>
  <qa_pair>
    <question>How many CVEs concern products of the vendor Fortinet? Give the number.</question>
    <answer>2</answer>
    <call tool="nvd_search_cves" finds="/pagination/totalResults">{"vendor": "fortinet", "metaOnly": true}</call>
  </qa_pair>
  <qa_pair>
    <question>What kind of event is the first in the change history of CVE-2021-44228? Give the event's name.</question>
    <answer>CVE Received</answer>
    <call tool="nvd_get_cve_history" finds="/items/0/eventName">{"cveId": "CVE-2021-44228"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CVE was published most recently? Give its id.</question>
    <answer>CVE-2026-76884</answer>
    <call tool="nvd_get_recent_cves" finds="/items/0/id">{"days": 30}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CVE was published in April 2014? Give its id.</question>
    <answer>CVE-2014-0160</answer>
    <call tool="nvd_get_recent_cves" finds="/items/0/id">{"start": "2014-04-01", "end": "2014-04-30"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CVE's record was last changed on 15 August 2026? Give its id.</question>
    <answer>CVE-2021-4034</answer>
    <call tool="nvd_get_modified_cves" finds="/items/0/id">{"start": "2026-08-15", "end": "2026-08-15"}</call>
  </qa_pair>
  <qa_pair>
    <question>What is the UUID of the CPE dictionary's entry for Apache Log4j 2.14.1?</question>
    <answer>A0000000-0000-4000-8000-000000000001</answer>
    <call tool="nvd_search_cpes" finds="/items/0/cpeNameId">{"cpeMatchString": "cpe:2.3:a:apache:log4j:2.14.1"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CPE name has the UUID A0000000-0000-4000-8000-000000000015? Give the whole name.</question>
    <answer>cpe:2.3:a:tukaani:xz:5.6.1:*:*:*:*:*:*:*</answer>
    <call tool="nvd_get_cpe" finds="/data/cpeName">{"cpeNameId": "A0000000-0000-4000-8000-000000000015"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which CVE affects the product whose CPE dictionary entry has the UUID A0000000-0000-4000-8000-000000000014? Give its id.</question>
    <answer>CVE-2024-3094</answer>
    <call tool="nvd_get_cpe" finds="/data/cpeName">{"cpeNameId": "A0000000-0000-4000-8000-000000000014"}</call>
    <call tool="nvd_search_cves" finds="/items/0/id">{"cpeName": "$FOUND"}</call>
  </qa_pair>
  <qa_pair>
    <question>What is the first version in the range of the match criteria B0000000-0000-4000-8000-000000000055? Give the version.</question>
    <answer>7.69.0</answer>
    <call tool="nvd_search_cpe_matches" finds="/items/0/versionStartIncluding">{"matchCriteriaId": "B0000000-0000-4000-8000-000000000055"}</call>
  </qa_pair>
  <qa_pair>
    <question>How many CVE records does the server hold locally? Give the number.</question>
    <answer>31</answer>
    <call tool="nvd_status" finds="/data/sources/0/records">{}</call>
  </qa_pair>
  <qa_pair>
    <question>We run log4j 2.14.1. What is the lowest version that clears all of its CVEs? Give the version.</question>
    <answer>2.17.1</answer>
    <call tool="nvd_check_product" finds="/data/upgradeTo">{"product": "log4j", "version": "2.14.1"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which version of OpenSSL fixes Heartbleed, CVE-2014-0160, for someone on 1.0.1f? Give the version.</question>
    <answer>1.0.1g</answer>
    <call tool="nvd_check_product" finds="/items/0/fixedIn">{"product": "openssl", "version": "1.0.1f", "cveId": "CVE-2014-0160"}</call>
  </qa_pair>
  <qa_pair>
    <question>Does CVE-2021-23017 apply to nginx 1.20.1? Answer affected, not_affected or unknown.</question>
    <answer>not_affected</answer>
    <call tool="nvd_check_product" finds="/items/0/verdict">{"product": "nginx", "version": "1.20.1", "cveId": "CVE-2021-23017"}</call>
  </qa_pair>
  <qa_pair>
    <question>Does CVE-2023-38545 apply to libcurl 8.3.0? Answer affected, not_affected or unknown.</question>
    <answer>affected</answer>
    <call tool="nvd_check_product" finds="/items/0/verdict">{"product": "libcurl", "version": "8.3.0", "cveId": "CVE-2023-38545"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which should be fixed first: CVE-2021-45105, CVE-2024-6387 or CVE-2014-0160? Give its id.</question>
    <answer>CVE-2014-0160</answer>
    <call tool="nvd_triage_cves" finds="/items/0/id">{"cveIds": ["CVE-2021-45105", "CVE-2024-6387", "CVE-2014-0160"]}</call>
  </qa_pair>
  <qa_pair>
    <question>A scanner printed: "xz CVE-2024-3094 CRITICAL; log4j CVE-2021-44228 CRITICAL; nginx CVE-2021-23017 HIGH". Which is the most urgent? Give its id.</question>
    <answer>CVE-2021-44228</answer>
    <call tool="nvd_triage_cves" finds="/items/0/id">{"text": "xz CVE-2024-3094 CRITICAL; log4j CVE-2021-44228 CRITICAL; nginx CVE-2021-23017 HIGH"}</call>
  </qa_pair>
  <qa_pair>
    <question>How many of the CVEs in the database were published in 2023? Give the number.</question>
    <answer>5</answer>
    <call tool="nvd_count_cves" finds="/items/0/count">{"groupBy": "year", "published": {"start": "2023-01-01", "end": "2023-12-31"}}</call>
  </qa_pair>
  <qa_pair>
    <question>What EPSS probability does the server have for CVE-2021-44228? Give the number, unrounded.</question>
    <answer>0.97466</answer>
    <call tool="nvd_triage_cves" finds="/items/0/epss">{"cveIds": ["CVE-2021-44228"]}</call>
  </qa_pair>
  <qa_pair>
    <question>We run nginx 1.18.0, OpenSSL 3.0.1 and log4j 2.14.1. Which do I fix first? Give its name.</question>
    <answer>log4j</answer>
    <call tool="nvd_check_stack" finds="/items/0/product">{"text": "nginx 1.18.0, OpenSSL 3.0.1 and log4j 2.14.1"}</call>
  </qa_pair>
  <qa_pair>
    <question>What is exploited in this list? Give the number of products with a known exploited CVE: nginx 1.26.0, OpenSSL 1.0.1f, Jenkins 2.441, OpenSSH 9.3p1.</question>
    <answer>2</answer>
    <call tool="nvd_check_stack" finds="/data/exploited">{"text": "nginx 1.26.0, OpenSSL 1.0.1f, Jenkins 2.441, OpenSSH 9.3p1"}</call>
  </qa_pair>
  <qa_pair>
    <question>Is GHSA-jfh8-c2jp-5v3q the same as some CVE? Give that CVE's id.</question>
    <answer>CVE-2021-44228</answer>
    <call tool="nvd_get_advisory" finds="/data/aliases/0">{"id": "GHSA-jfh8-c2jp-5v3q"}</call>
  </qa_pair>
  <qa_pair>
    <question>Dependabot reports GHSA-36p3-wjmg-h94x. Which version fixes it on the 5.3 line?</question>
    <answer>5.3.18</answer>
    <call tool="nvd_get_advisory" finds="/data/packages/0/fixes/1">{"id": "GHSA-36p3-wjmg-h94x"}</call>
  </qa_pair>
  <qa_pair>
    <question>Which GitHub advisory covers CVE-2021-45105? Give its id.</question>
    <answer>GHSA-p6xc-xr62-6r2g</answer>
    <call tool="nvd_get_advisory" finds="/data/aliases/0">{"id": "CVE-2021-45105"}</call>
  </qa_pair>
  <qa_pair>
    <question>Is our PHP 7.4.33 still supported? Give the day on which its support ends or ended, as YYYY-MM-DD.</question>
    <answer>2022-11-28</answer>
    <call tool="nvd_check_product" finds="/data/endOfLife/date">{"product": "PHP", "version": "7.4.33"}</call>
  </qa_pair>
  <qa_pair>
    <question>We are on OpenSSL 1.1.1k. What is the oldest release line that is still supported?</question>
    <answer>3.0</answer>
    <call tool="nvd_check_product" finds="/data/endOfLife/oldestSupported">{"product": "OpenSSL", "version": "1.1.1k"}</call>
  </qa_pair>
  <qa_pair>
    <question>My manager asks about Log4Shell. Which CVE is that?</question>
    <answer>CVE-2021-44228</answer>
    <call tool="nvd_search_cves" finds="/items/0/id">{"keyword": "Log4Shell"}</call>
  </qa_pair>
  <qa_pair>
    <question>Is there a public exploit for CVE-2016-5195? Give its link.</question>
    <answer>https://www.exploit-db.com/exploits/40611</answer>
    <call tool="nvd_get_cve_summary" finds="/data/exploits/0/link">{"cveId": "CVE-2016-5195"}</call>
  </qa_pair>
  <qa_pair>
    <question>Do ransomware groups use CVE-2021-44228? Answer true or false.</question>
    <answer>true</answer>
    <call tool="nvd_get_cve_summary" finds="/data/knownRansomwareUse">{"cveId": "CVE-2021-44228"}</call>
  </qa_pair>
  <qa_pair>
    <question>What kind of weakness is CVE-2014-0160, in words?</question>
    <answer>Out-of-bounds Read</answer>
    <call tool="nvd_get_cve_summary" finds="/data/cweNames/0">{"cveId": "CVE-2014-0160"}</call>
  </qa_pair>
  <qa_pair>
    <question>The pipeline flags GHSA-8489-44mv-ggj8, GHSA-36p3-wjmg-h94x and GHSA-p6xc-xr62-6r2g. Which comes first? Give its id.</question>
    <answer>GHSA-36p3-wjmg-h94x</answer>
    <call tool="nvd_triage_cves" finds="/items/0/id">{"cveIds": ["GHSA-8489-44mv-ggj8", "GHSA-36p3-wjmg-h94x", "GHSA-p6xc-xr62-6r2g"]}</call>
  </qa_pair>
  <qa_pair>
    <question>Of the CVEs that affect log4j 2.14.1, how many are known to be exploited? Give the number.</question>
    <answer>2</answer>
    <call tool="nvd_check_product" finds="/pagination/totalResults">{"product": "log4j", "version": "2.14.1", "kevOnly": true}</call>
  </qa_pair>
  <qa_pair>
    <question>nmap printed "22/tcp open ssh OpenSSH 9.3p1 (protocol 2.0)" and "443/tcp open https nginx 1.18.0". How many of these two are known to be past their end of life? Give the number.</question>
    <answer>1</answer>
    <call tool="nvd_check_stack" finds="/data/endOfLife">{"text": "22/tcp open ssh OpenSSH 9.3p1 (protocol 2.0)\n443/tcp open https nginx 1.18.0"}</call>
  </qa_pair>
  <qa_pair>
    <question>Maven lists "org.apache.logging.log4j:log4j-core:jar:2.16.0:compile" and "org.springframework:spring-beans:jar:5.3.17:compile". To which version do I upgrade the riskier one?</question>
    <answer>5.3.18</answer>
    <call tool="nvd_check_stack" finds="/items/0/upgradeTo">{"text": "org.apache.logging.log4j:log4j-core:jar:2.16.0:compile\norg.springframework:spring-beans:jar:5.3.17:compile"}</call>
  </qa_pair>
</evaluation>
