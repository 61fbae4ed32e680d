<?xml version="1.0" encoding="UTF-8"?>
<yml_catalog date="2026-03-03T06:00:00Z">
  <shop>
    <name>Brightwire</name>
    <categories><category id="1">Installation</category></categories>
    <offers>
      <offer id="BW-200">
        <name>Circuit breaker 1P C16 6 kA</name>
        <vendor>VOLTRA</vendor><vendorCode>VB1 C16</vendorCode><barcode>9520000000011</barcode>
        <categoryId>1</categoryId><price>6.70</price><currencyId>EUR</currencyId><count>150</count>
      </offer>
      <offer id="BW-202">
        <name>Residual current device 4P 40 A 30 mA</name>
        <vendor>VOLTRA</vendor><vendorCode>VR4 40</vendorCode>
        <categoryId>1</categoryId><price>46.00</price><currencyId>EUR</currencyId><count>5</count>
      </offer>
      <offer id="BW-203">
        <name>Lever terminal, 3 conductors</name>
        <vendor>KLEMMO</vendor><vendorCode>KL 413</vendorCode><barcode>9520000000042</barcode>
        <categoryId>1</categoryId><price>0.41</price><currencyId>EUR</currencyId><count>3000</count>
      </offer>
      <offer id="BW-205">
        <name>LED panel 600x600 36 W</name>
        <vendor>LUMIQ</vendor><vendorCode>LP 6036</vendorCode><barcode>9520000000066</barcode>
        <categoryId>1</categoryId><price>24.90</price><currencyId>EUR</currencyId><count>12</count>
      </offer>
      <offer id="BW-209">
        <name>Motion sensor 360°</name>
        <vendor>LUMIQ</vendor><vendorCode>LS 360</vendorCode><barcode>9520000000103</barcode>
        <categoryId>1</categoryId><price>1430.00</price><currencyId>EUR</currencyId><count>40</count>
      </offer>
    </offers>
  </shop>
</yml_catalog>
