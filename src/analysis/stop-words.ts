// The stop words of languages other than English. They are grammar words only. Several of the `stopword` lists also have numbers and nouns such as "year" and "house",
// which people do search for, so those languages have short lists of their own.
import * as stopword from 'stopword'
import { without, words } from './word-lists.js'

export const STOP_WORDS: Record<string, () => string[]> = {
  arabic: () =>
    words(
      'في من على إلى الى عن مع و أو او ثم أن إن ان لا ما لم لن قد هو هي هم نحن أنا أنت هذا هذه ذلك تلك الذي التي الذين كان كانت كل بين حتى إذا لكن بل هل',
    ),
  armenian: () => stopword.hye,
  bulgarian: () =>
    words(
      'и в във на с със за от до по при към а но или че да не се си е са съм бе беше ще ли като този тази това тези той тя то те аз ти ние вие който която което които му го я ги',
    ),
  danish: () =>
    words(
      'og i jeg det at en et den til er som på de med han af for ikke der var mig sig men har om vi min havde ham hun nu over da fra du ud sin dem os op man hans hvor eller hvad skal selv her alle vil blev kunne når være denne dette',
    ),
  dutch: () => without(stopword.nld, 'wezen haar'),
  finnish: () =>
    words(
      'ja on oli ovat olivat olla ollut ole hän hänen hänet he me te minä sinä se sen sitä ne tämä tämän tuo nämä myös joka jonka jossa jotka sekä mutta ei että tai kun kuin jos koska vaan eli niin kanssa mukaan mikä mitä',
    ),
  french: () => without(stopword.fra, 'été étés avions aura auras sommes faire'),
  german: () =>
    words(`der die das des dem den ein eine einer eines einem einen und oder aber auch als wie wenn dass daß ob weil denn doch nicht kein keine
    ich du er sie es wir ihr mich mir dich dir sich ihn ihm uns euch mein dein sein seine ihre unser dieser diese dieses diesem diesen ist sind war
    waren bin bist hat haben hatte hatten wird werden wurde wurden kann in im an am auf aus bei beim mit nach von vom zu zum zur für über unter um
    durch gegen vor bis so nur noch schon da was wer wo man`),
  greek: () => stopword.ell,
  hindi: () => words('का के की को में से पर ने और या है हैं था थे थी हो यह वह ये वे इस उस एक भी ही तो कि जो नहीं लिए साथ मैं हम आप'),
  hungarian: () =>
    words(
      'a az egy és vagy de hogy nem is meg van volt vannak lesz ez ezt azt ezek azok én te ő mi ti ők aki ami amely mint ha mert csak már még el be ki fel le sem se',
    ),
  indonesian: () =>
    words(
      'yang dan di ke dari ini itu untuk dengan pada adalah atau tidak akan juga oleh dalam sebagai saya kami kita anda ia dia mereka sudah telah karena bahwa tetapi jika para sebuah',
    ),
  irish: () =>
    words(
      'a ach ag agus an ar as ba chuig chun dá de den do don é faoi go i iad í idir ina ins is le leis mar mé mo na nach ná ní nó ó roimh sa sé sí siad sibh sin sinn seo tá bhí thar tú um',
    ),
  italian: () => stopword.ita,
  lithuanian: () =>
    words(
      'ir o bet ar arba kad į iš su be nuo iki per apie prie po ant už yra buvo bus ne aš tu jis ji mes jūs jie jos tai tas ta šis ši kuris kuri kaip kas taip',
    ),
  nepali: () => words('र को का की मा ले लाई बाट छ छन् हो थियो यो त्यो यी ती एक पनि तर वा म हामी तिमी उनी लागि भने नै'),
  norwegian: () => stopword.nob,
  portuguese: () => stopword.por,
  romanian: () =>
    words(
      'și şi sau dar iar că să nu de la în pe cu din prin pentru spre sub un o unui unei al a ai ale cel cea este e sunt era fost eu tu el ea noi voi ei ele se își care ce acest această mai ca',
    ),
  russian: () => without(stopword.rus, 'сказал сегодня лучше'),
  serbian: () =>
    words(
      'i a ali ili da ne je su sam se u na za od do sa s o po iz ja ti on ona ono mi vi oni taj ta to koji koja koje kao što и а али или да не је су сам се у на за од до са с о по из ја ти он она оно ми ви они тај та то који која које као што',
    ),
  spanish: () => [
    ...stopword.spa,
    ...words('es son era fue ha han hay este esta estos estas esa esos esas unos unas les si e u'),
  ],
  swedish: () =>
    words(
      'och i att det som en ett på är av för med till den har de inte om han hon men var jag sig från vi så kan man när du ni eller hade sin sitt sina dem denna detta dessa vid ska skulle blev vara',
    ),
  tamil: () => words('ஒரு என்று மற்றும் இந்த அந்த இது அது என்ற என என்பது அல்லது ஆனால் அவர் அவள் அவன் நான் நாம் நீ உள்ள உள்ளது ஆகும் மேலும்'),
  turkish: () =>
    words(
      've veya ya ile ama fakat ki de da bir bu şu o için gibi kadar mi mı mu mü ne ben sen biz siz onlar her daha çok en ise olan olarak değil',
    ),
  ukrainian: () =>
    words(
      'і й та а але або що щоб як не ні в у на з із зі до від для по за про при я ти він вона воно ми ви вони це цей ця ці той те є був була було були який яка яке які же б',
    ),
}
